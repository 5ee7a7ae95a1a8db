#include <random>

#include "protocol/composed/model.hpp"

namespace cldoctor::composed {
namespace {

class QueueGenerator {
public:
    explicit QueueGenerator(std::uint32_t seed) : engine_(seed), graph_{.seed = seed} {}

    Graph generate() {
        add_part(2 + below(Graph::most_steps - 1));
        return std::move(graph_);
    }

private:
    std::size_t below(std::size_t bound) { return engine_() % bound; }

    /// A word that is there twice comes twice as often.
    std::string one_of(std::string_view words) {
        const Strings choices = split(words, " ");
        return choices[below(choices.size())];
    }

    int add(std::string what, std::vector<int> parts = {}) {
        graph_.steps.push_back(
            {.what = std::move(what), .list = std::move(parts), .variant = static_cast<int>(below(1000))});
        return graph_.root();
    }

    int add_leaf() {
        const std::size_t chance = below(50);
        return add(
            chance == 0 ? "cancel"
            : chance < 3
                ? "error"
                : one_of("kernel kernel kernel held held held fill write copy get host host constant parameter"));
    }

    /// Adds at most this many steps, and returns the last.
    int add_part(std::size_t room) {
        if (room < 2) {
            return add_leaf();
        }
        const std::string what =
            room == 2 || below(4) == 0
                ? one_of("launch repeat repeat recover recover recover convert observe named cast discard")
                : one_of("+ + + + * * * * sequence_with parallel_with then finally share signal");
        // In a repeat the model could not tell which argument or send belongs to which turn.
        if ((repeats_ > 0 && (what == "launch" || what == "signal")) || (repeats_ > 1 && what == "repeat")) {
            return add_part(room);
        }
        if (what == "launch") {
            const int launch = add(what, {add(one_of("get get host host parameter constant error"))});
            return room > 3 ? add("+", {launch, add_part(room - 3)}) : launch;
        }
        const std::size_t count = includes({"+", "*", "sequence_with", "parallel_with"}, what) ? 2 + below(3)
                                  : includes({"then", "finally", "share", "signal"}, what)     ? 2
                                                                                               : 1;
        repeats_ += what == "repeat" ? 1 : 0;
        std::vector<int> parts;
        std::size_t left = room - 1;
        for (std::size_t to_come = std::min(count, left); to_come > 0; --to_come) {
            const std::size_t own = to_come == 1 ? left : 1 + below(left - to_come + 1);
            parts.push_back(add_part(own));
            left -= own;
        }
        repeats_ -= what == "repeat" ? 1 : 0;
        return add(what, std::move(parts));
    }

    std::mt19937 engine_;
    Graph graph_;
    int repeats_ = 0;
};

} // namespace

Graph random_queue(std::uint32_t seed) { return QueueGenerator(seed).generate(); }

} // namespace cldoctor::composed
