#include "front/judging/witnessing.hpp"

#include <cmath>

#include "front/judging/traits.hpp"
#include "front/judging/variants.hpp"
#include "protocol/packing.hpp"
#include "system/terminal.hpp"

namespace cldoctor::verify {
namespace {

using trace::CaptureCause;

// Of what one worker replays.
constexpr std::size_t least_batch = 8;
constexpr std::size_t most_batch = 1024;
constexpr std::uint32_t most_batch_kibibytes = 512 << 10;

/// The length of the run is not known. So every launch is taken for a quarter of the time, and then a quarter as many
/// for each further sixteenth of it, which lasts however long the program goes on.
std::uint32_t thinning_after(double share_of_time) {
    return share_of_time >= 1 ? 64 : 2 * static_cast<std::uint32_t>(std::max(16 * share_of_time - 3, 0.0));
}

} // namespace

Witnessing::Witnessing(const ReplayDevices& devices, std::string folder, double seconds, Finder own_of)
    : devices_(devices), folder_(std::move(folder)), seconds_(seconds), own_of_(std::move(own_of)),
      thread_(std::async(std::launch::async, [this] {
          // However it ends, the program is not to wait for it.
          const std::unique_ptr<Witnessing, void (*)(Witnessing*)> on_leaving(
              this, [](Witnessing* self) { self->thinning_ = 64; });
          work();
      })) {}

void Witnessing::answer(trace::Directory& directory) {
    directory.thinning = thinning_.load();
    directory.captured_kibibytes -= freed_kibibytes_.exchange(0);
    directory.sample_kibibytes -= static_cast<std::int32_t>(released_kibibytes_.exchange(0));
    directory.samples -= released_.exchange(0);
}

std::map<std::uint64_t, WitnessedKernel> Witnessing::finish() {
    has_ended_ = true;
    thread_.get();
    return std::move(witnessed_);
}

void Witnessing::look_for_samples() {
    const std::string suffix = std::string(trace::launch_suffix) + outcome_suffix;
    for (const std::string& entry : system::entries_of(folder_)) {
        const auto number = static_cast<std::uint32_t>(std::strtoul(file_name(entry).c_str(), nullptr, 10));
        const std::string file = trace::captured_file(folder_, number);
        const bool is_new = entry.ends_with(suffix) && seen_.insert(number).second;
        if (auto about = is_new ? read_packed<trace::Captured>(file) : std::nullopt;
            about && about->cause == CaptureCause::sample) {
            waiting_[number] = {file, *about};
        } else if (about && about->cause == CaptureCause::first && !about->was_spared) {
            kernels_[about->identity].first = {file, *about};
        }
    }
}

void Witnessing::release(const Sample& sample, bool is_kept) {
    if (is_kept) {
        write_packed(sample.file, sample.about);
    } else {
        trace::remove_capture(sample.file);
        seen_.erase(static_cast<std::uint32_t>(std::stoul(file_name(sample.file))));
        freed_kibibytes_ += sample.about.kibibytes;
    }
    released_kibibytes_ += sample.about.kibibytes;
    ++released_;
}

bool Witnessing::differs_anew(Sample& sample, const Launch& launch, const Answer& answer) {
    KnownKernel& kernel = kernels_.at(sample.about.identity);
    Answer in_program;
    in_program.outcome =
        read_packed<LaunchOutcome>(sample.file + trace::launch_suffix + outcome_suffix).value_or(LaunchOutcome());
    if (!launch.has_outputs(in_program.outcome.outputs) || (!answer.is_sound() && !answer.faulted())) {
        // A launch that failed in the program is judged in any case.
        return in_program.outcome.status != 0;
    }
    WitnessedKernel& witnessed = witnessed_[sample.about.identity];
    sample.about.was_witnessed = sample.about.cause == CaptureCause::sample;
    witnessed.compared += sample.about.was_witnessed ? 1 : 0;
    if (answer.is_sound() && answer.outcome.outputs == in_program.outcome.outputs) {
        return false;
    }
    if (!kernel.comparison) {
        std::optional<kernel_model::Model> model;
        try {
            model = devices_.models.model_of(launch, *kernel.own);
        } catch (const kernel_model::NoModel&) {
            model.reset();
        }
        const kernel_model::Model* const known =
            model && model->parameters().size() == launch.arguments.size() ? &*model : nullptr;
        kernel.comparison.emplace(launch, answer.outcome.parameters, known, traits_of(launch, known).has_reals);
    }
    const auto mismatch =
        answer.is_sound() ? kernel.comparison->between(launch, in_program, answer) : Mismatch{.largest = 1};
    if (!mismatch) {
        return false;
    }
    const int size = std::max(std::ilogb(mismatch->largest), trace::no_difference);
    const bool is_wide = sample.about.differs_from_witness = !mismatch->is_slight;
    if (is_wide) {
        witnessed.wide_differences.insert(sample.about.number);
    }
    const bool is_new =
        size > kernel.largest_difference + trace::step_between_differences || (is_wide && !kernel.had_wide_difference);
    kernel.had_wide_difference |= is_wide;
    kernel.largest_difference = std::max(kernel.largest_difference, is_new ? size : trace::no_difference);
    return is_new;
}

/// The kernel's first launch is judged in any case, so its difference is the one to outdo.
void Witnessing::choose_witness(KnownKernel& kernel, const Sample& sample) {
    kernel.witness = nullptr;
    kernel.own = own_of_(sample.about);
    Sample trial = kernel.first.value_or(sample);
    const auto launch = read_packed<Launch>(trial.file + trace::launch_suffix);
    for (const Implementation* other :
         kernel.own != nullptr && launch ? devices_.witnesses_for(*kernel.own) : std::vector<const Implementation*>()) {
        if (!other->is_safe() && !trial.about.twin_ran) {
            continue;
        }
        const Answer answer =
            devices_.runner.run(*other, portable(*launch, *kernel.own), {.seconds = longest_witness_call});
        if (answer.is_sound()) {
            kernel.witness = other;
            if (kernel.first) {
                differs_anew(trial, *launch, answer);
            }
            return;
        }
    }
}

void Witnessing::replay(const Implementation& witness, std::vector<Sample> samples) {
    std::vector<Launch> launches;
    launches.reserve(samples.size());
    for (const Sample& sample : samples) {
        launches.push_back(portable(read_packed<Launch>(sample.file + trace::launch_suffix).value_or(Launch()),
                                    *kernels_.at(sample.about.identity).own));
    }
    const std::vector<Answer> answers = devices_.runner.run_all(witness, launches, {.seconds = longest_witness_call});
    for (std::size_t index = 0; index < samples.size(); ++index) {
        Sample& sample = samples[index];
        const bool is_kept = system::interruption() == 0 && differs_anew(sample, launches[index], answers[index]);
        sample.about.cause = CaptureCause::difference;
        release(sample, is_kept);
    }
}

void Witnessing::work() {
    double spent = 0;
    for (std::size_t batch = least_batch;;) {
        const bool is_last = has_ended_;
        look_for_samples();
        if (waiting_.empty() && is_last) {
            return;
        }
        if (waiting_.empty()) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            continue;
        }
        const auto start = std::chrono::steady_clock::now();
        std::map<const Implementation*, std::vector<Sample>> batches;
        std::size_t taken = 0;
        for (std::uint32_t kibibytes = 0; !waiting_.empty() && taken < batch && kibibytes < most_batch_kibibytes;) {
            Sample sample = std::move(waiting_.extract(waiting_.begin()).mapped());
            KnownKernel& kernel = kernels_[sample.about.identity];
            const bool has_time = trace::is_sampled(sample.about.number, thinning_) && system::interruption() == 0;
            if (has_time && !sample.about.was_spared && !kernel.witness) {
                choose_witness(kernel, sample);
            }
            const Implementation* const witness =
                has_time && !sample.about.was_spared ? kernel.witness.value() : nullptr;
            if (witness == nullptr || (!witness->is_safe() && !sample.about.twin_ran)) {
                release(sample, false);
                continue;
            }
            ++taken;
            kibibytes += sample.about.kibibytes;
            batches[witness].push_back(std::move(sample));
        }
        if (is_last) {
            devices_.runner.show(fmt::format("{} for a witness", counted(waiting_.size() + taken, "sample")));
        }
        for (auto& [witness, samples] : batches) {
            replay(*witness, std::move(samples));
        }
        const double took = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        batch = std::clamp(took < seconds_ / 32 ? std::max(4 * taken, batch) : taken / 2, std::size_t{1}, most_batch);
        thinning_ = thinning_after((spent += took) / seconds_);
    }
}

} // namespace cldoctor::verify
