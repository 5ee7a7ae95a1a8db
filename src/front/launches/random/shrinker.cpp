#include "front/launches/random/shrinker.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "front/launches/random/edits.hpp"

namespace cldoctor::compiler::random {
namespace {

/// A round tries several edits side by side. Of those that keep the failure, the one that gains most is applied; the
/// next round starts with all the others at once.
class Shrinker {
public:
    Shrinker(Kernel kernel, std::size_t batch) : kernel_(std::move(kernel)), batch_(batch), seen_{source_of(kernel_)} {}

    Kernel run(const FailureTest& still_fails) {
        while (true) {
            fill_round();
            if (candidates_.empty()) {
                if (!std::exchange(gained_, false)) {
                    return kernel_;
                }
                // What was needed in a larger kernel may not be now.
                tried_.clear();
                continue;
            }
            const auto fails = still_fails(candidates_);
            if (!fails) {
                return kernel_;
            }
            take_best(*fails);
        }
    }

private:
    void offer(const std::vector<Edit>& edits) {
        Kernel candidate = kernel_;
        for (const Edit& edit : edits) {
            // Edits that are each sound may not be so together.
            if (Kernel next = edited(candidate, edit); answer_of(next)) {
                candidate = std::move(next);
            }
        }
        if (seen_.insert(source_of(candidate)).second) {
            candidates_.push_back(std::move(candidate));
            edits_.push_back(edits);
        }
    }

    void fill_round() {
        candidates_.clear();
        edits_.clear();
        offer(std::exchange(promising_, {}));
        for (const Edit& edit : edits_of(kernel_)) {
            if (candidates_.size() < batch_ && tried_.insert(edit).second) {
                offer({edit});
            }
        }
    }

    void take_best(const std::vector<bool>& fails) {
        std::optional<std::size_t> best;
        for (std::size_t index = 0; index < candidates_.size(); ++index) {
            if (fails[index] &&
                (!best || source_of(candidates_[index]).size() < source_of(candidates_[*best]).size())) {
                best = index;
            }
        }
        for (std::size_t index = 0; index < candidates_.size(); ++index) {
            if (fails[index] && index != best) {
                promising_.insert(promising_.end(), edits_[index].begin(), edits_[index].end());
            } else if (!fails[index] && edits_[index].size() > 1) {
                std::ranges::for_each(edits_[index], [&](const Edit& edit) { tried_.erase(edit); });
            }
        }
        if (best) {
            kernel_ = std::move(candidates_[*best]);
            gained_ = true;
        }
    }

    Kernel kernel_;
    std::size_t batch_;
    std::set<std::string> seen_;
    std::set<Edit> tried_;
    std::vector<Edit> promising_;
    std::vector<Kernel> candidates_;
    std::vector<std::vector<Edit>> edits_; ///< What made each candidate.
    bool gained_ = false;
};

} // namespace

Kernel shrink(Kernel kernel, std::size_t batch, const FailureTest& still_fails) {
    return Shrinker(std::move(kernel), batch).run(still_fails);
}

} // namespace cldoctor::compiler::random
