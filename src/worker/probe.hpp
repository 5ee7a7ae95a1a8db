#pragma once

// Declaring probes:
//
//     PROBE("marker.waits-for-user-event", "A marker stays incomplete until its user event is set",
//           since(1, 2), tests("clEnqueueMarkerWithWaitList"), rule("Markers, Barriers and Waiting for Events")) {
//         ...
//     }
//
// Later traits override earlier ones, so a family can share a set made with traits().

#include <functional>

#include <boost/preprocessor/cat.hpp>

#include "model/result.hpp"

namespace cldoctor {

class Session;

using Trait = std::function<void(ProbeInfo&)>;

struct Probe {
    ProbeInfo info;
    std::function<void(Session&)> body;
};

bool add_probe(std::string_view id, std::string_view claim, const Trait& trait, std::function<void(Session&)> body);
/// For PROBE. Hundreds of calls compile far more quickly if none of their arguments has a destructor.
bool add_probe(const char* id, const char* claim, Trait (*trait)(), void (*body)(Session&));

/// Basic steps first, then by phase and family.
const std::vector<Probe>& probes_in_order();

Trait traits(std::initializer_list<Trait> all);
Trait since(int major, int minor);
/// The call that is blamed when an expectation fails.
Trait tests(std::string_view call);
/// The section of the specification.
Trait rule(std::string_view section);
/// Which programs a failure affects, and what they can do about it.
Trait affects(std::string_view programs, std::string_view avoid);
/// Probes that use this step are skipped if this probe fails.
Trait proves(BasicStep step);
Trait severity(Severity level);
Trait tier(Tier tier);
Trait phase(Phase phase);
/// The probe runs whole graphs. If it fails, the probe that joins the same graph in the other way is tried.
Trait composite(std::string_view other_join = "");
/// The specification leaves the outcome open. The probe gets a worker of its own and never fails.
Trait left_open();
/// The specification can be read either way, so a failure is a note that blames nobody.
Trait arguable(std::string_view doubt);
/// The probe terminates a command. It gets a worker of its own, and a death or hang counts against the
/// driver only in the call under test.
Trait spoils_context();

} // namespace cldoctor

#define CLDOCTOR_PROBE(body, id, claim, ...)                                                                           \
    static void body(Session& session);                                                                                \
    static const bool BOOST_PP_CAT(body, _added) = add_probe(                                                          \
        id, claim, +[] { return traits({__VA_ARGS__}); }, body);                                                       \
    static void body(Session& session)

#define PROBE(id, claim, ...) CLDOCTOR_PROBE(BOOST_PP_CAT(probe_, __COUNTER__), id, claim, __VA_ARGS__)
