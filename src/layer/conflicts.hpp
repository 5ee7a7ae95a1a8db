#pragma once

#include <set>

#include "layer/memory_state.hpp"
#include "layer/recorder.hpp"

namespace cldoctor::trace {

/// Compares each use of memory with the earlier ones that nothing orders it after. It needs the objects' lock.
class Conflicts {
public:
    Conflicts(Recorder& recorder, const CommandOrder& order) : recorder_(recorder), order_(order) {}

    struct Found {
        NoteKind kind;
        OpenUse earlier;
        OpenUse later;
        StorageKind storage_kind;
        std::uint64_t storage_size;
        SiteId storage_site;
    };

    /// Adds the use to the storage, and appends its conflicts to `found`.
    void add(Storage& storage, const OpenUse& use, const OrderPoint& point, std::vector<Found>& found);
    void check_mappings(const Storage& storage, const OpenUse& use, std::vector<Found>& found) const;

    /// Notes it, unless a user event may yet order the two.
    void report(TracedCall& call, Found conflict);
    /// A user event passes on what the host knows as it sets it. Commands behind one that failed never run.
    void user_event_set(TracedCall& call, CommandNumber event, bool failed);

private:
    Recorder& recorder_;
    const CommandOrder& order_;
    std::vector<Found> held_back_;
    std::set<std::tuple<NoteKind, SiteId, SiteId, TextId, TextId>> reported_;
};

} // namespace cldoctor::trace
