#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "cldoctor/ledger.hpp"
#include "layer/spin_lock.hpp"
#include "layer/traced_call.hpp"
#include "system/tracing.hpp"

namespace cldoctor::trace {

/// Writes a process's record. Any thread may use it.
class Recorder {
public:
    explicit Recorder(Record& memory);

    TextId text(const std::string& text);

    /// Where the program makes this call. Call it with no lock held, since unwinding takes the dynamic linker's.
    SiteId site_of(TracedCall& call);
    /// How the ledger refers to a site: "#12".
    [[nodiscard]] Ledger::Text label_of(SiteId site) const { return labels_[site]; }

    /// Adds the note, or counts it if its place has one like it.
    void note(TracedCall& call, Note note, const std::string& subject = "", const std::string& details = "");

    /// The same for a note that has its site, and belongs to no call.
    void note(Note note, const std::string& subject, const std::string& details);
    [[nodiscard]] bool has_note(const Note& note, const std::string& subject);

    /// In a Python program, gives the call a site with its line, even if its C stack has had its share of those.
    void place_in_script(TracedCall& call);

    Record& record;
    Ledger ledger;

private:
    SiteId add_site(Entry entry, const system::CallStack& stack);
    SiteId native_site_of(TracedCall& call);
    SiteId script_site(SiteId native);
    Note* add_note(Note note, const std::string& subject, const std::string& details);
    TextId stored(const std::string& text);

    SpinLock mutex_;
    std::unordered_map<std::string, TextId> texts_;
    /// By the call and the depth of the stack.
    std::unordered_map<std::uint64_t, std::vector<std::pair<system::CallStack, SiteId>>> recent_stacks_;
    std::map<std::pair<Entry, std::array<std::uintptr_t, system::CallStack::capacity>>, SiteId> sites_;
    std::vector<Ledger::Text> labels_;
    std::map<
        std::tuple<NoteKind, SiteId, SiteId, std::int32_t, std::uint32_t, std::string, TextId, TextId, std::uint32_t>,
        Note*>
        notes_;
    bool runs_python_;
    std::vector<std::uint32_t> script_lookups_; ///< For each site.
    std::uint32_t extra_script_lookups_ = 0;
    std::map<std::pair<SiteId, std::string>, SiteId> script_sites_;
    std::string own_library_;
    std::atomic<std::size_t> stack_depth_{14};
};

} // namespace cldoctor::trace
