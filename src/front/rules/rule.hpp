#pragma once

// The catalogue of findings. Each kind is declared once, together with the rule that finds it:
//
//     RULE("loader-missing", Rank::cause, Severity::error, Blame::installation, "What `explain` says.") {
//         if (...) {
//             drafts.add("loader", "One sentence.").remedies.push_back(...);
//         }
//     }
//
// A rule is a pure function of `facts`.

#include <deque>

#include <boost/preprocessor/cat.hpp>
#include <fmt/core.h>

#include "front/facts/facts.hpp"
#include "front/remedies/remedy.hpp"

namespace cldoctor {

/// Of the drafts about one subject only the first is kept, in this order.
enum class Rank {
    limit,    ///< A limit on the process, which can look like any other fault.
    cause,    ///< Explains a fault from its evidence.
    variable, ///< Knows a change that cures it.
    context,  ///< Names a likely cause in the machine.
    symptom,  ///< Only describes it.
    last,     ///< Applies if nothing else explains why there is no device.
};

/// The launch that a draft is about.
struct FaultyLaunch {
    std::uint32_t process = 0;
    std::uint32_t serial = 0; ///< With the next two, as in trace::LaunchOrder.
    std::uint32_t kernel = 0;
    std::uint64_t upstream = 0;
    bool depends_on_values = false; ///< Wrong inputs alone could cause its fault.
};

struct Draft {
    Finding finding;
    /// What it explains. A draft is dropped if the first of these is explained already.
    Strings subjects;
    std::vector<Remedy> remedies;  ///< Best first.
    Strings trailing_evidence;     ///< Goes after all that the rule adds.
    bool only_if_verified = false; ///< A guess, which stands only if one of its remedies works.
    /// Such a guess also stands if a remedy brings back a device that then has a fault of its own.
    bool half_a_cure_counts = false;
    bool costs_device = false; ///< Becomes an error if the machine is left with no device.
    std::optional<FaultyLaunch> launch;
    std::uint32_t process = 0; ///< The traced one that it is about, unless the launch says.

    /// Of the fault that the summary tells of. An id, a call or a function that is left empty is the finding's.
    Identity& identity() { return finding.identities.front(); }
};

struct Rule;

class Drafts {
public:
    Drafts(const Rule& rule, const Facts& facts) : rule_(rule), facts_(facts) {}

    Draft& add(std::string subject, std::string summary);
    /// A draft about why this driver does not serve programs. It is an error if the driver takes
    /// programs down, or offers them a device that does not work.
    Draft& add(const Driver& driver, std::string summary);

    [[nodiscard]] std::deque<Draft>& all() { return drafts_; }

private:
    const Rule& rule_;
    const Facts& facts_;
    std::deque<Draft> drafts_;
};

struct Rule {
    std::string id;
    Rank rank;
    Severity severity;
    Blame blame;
    std::string explanation;
    bool about_program; ///< It reads `facts.trace`.
    void (*apply)(const Facts& facts, Drafts& drafts);
};

bool add_rule(Rule rule);

/// By rank, then by id.
const std::vector<Rule>& catalogue();

/// A fault that gets no finding of its own must still be new to a baseline that lacks it.
void fold_into(Finding& kept, const Finding& dropped);

/// The subject of drafts about why a driver does not serve programs.
std::string subject_of(const Driver& driver);

/// The one finding that the verdict mentions, and that comes before others of its severity.
constexpr const char* wrong_result_finding = "wrong-result";

/// The subject of drafts that explain a missing device. Every draft that costs one has it.
constexpr const char* no_device_subject = "no device";

} // namespace cldoctor

#define CLDOCTOR_RULE(body, ...)                                                                                       \
    static void body(const Facts& facts, Drafts& drafts);                                                              \
    static const bool BOOST_PP_CAT(body, _added) = add_rule({__VA_ARGS__, body});                                      \
    static void body(const Facts& facts, Drafts& drafts)

#define RULE(...) CLDOCTOR_RULE(BOOST_PP_CAT(rule_, __COUNTER__), __VA_ARGS__, false)
#define PROGRAM_RULE(...) CLDOCTOR_RULE(BOOST_PP_CAT(rule_, __COUNTER__), __VA_ARGS__, true)
