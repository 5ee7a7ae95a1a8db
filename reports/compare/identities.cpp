#include "compare/identities.hpp"

namespace cldoctor {
namespace {

/// What follows `start`, up to any of the bytes in `ends`.
std::string part_after(const std::string& line, std::string_view start, const char* ends) {
    const std::size_t found = line.find(start);
    const std::size_t from = found + start.size();
    return found == std::string::npos ? "" : line.substr(from, line.find_first_of(ends, from) - from);
}

// Reports without identities name kernels, arguments and errors only in their sentences. What is read here is the
// wording of those stored reports, which no longer changes.

Identity with_names_in(const std::string& line, Identity identity) {
    if (std::string kernel = part_after(line, "kernel \"", "\""); !kernel.empty()) {
        identity.kernel = std::move(kernel);
    }
    const std::string index = part_after(line, "argument ", " ,.:");
    const bool is_index = !index.empty() && index.find_first_not_of("0123456789") == std::string::npos;
    identity.argument = is_index ? "argument " + index : "";
    return identity;
}

/// Such as "clGetDeviceInfo in main (a.c:12) for CL_DEVICE_NAME returned CL_INVALID_VALUE (-30): the rule."
Identity failed_call_in(const std::string& line, const std::string& id) {
    const std::string head = line.substr(0, line.find(" returned "));
    Identity identity = with_names_in(line, {.id = id, .error = part_after(line, " returned ", ",.:")});
    identity.call = head.starts_with("cl") ? head.substr(0, head.find(' ')) : "";
    if (const std::size_t place = head.rfind(" ("); place != std::string::npos) {
        identity.function = plain_function(part_after(head.substr(0, place), " in ", ""));
    }
    if (const std::string property = part_after(head, " for CL_", " "); !property.empty()) {
        identity.argument = "CL_" + property;
    }
    return identity;
}

std::vector<Identity> identities_in_text(const Finding& finding) {
    const bool is_of_calls = finding.id == "calls-failed";
    const Identity typed{.id = finding.id,
                         .call = finding.id == "kernel-shared-by-threads" ? "" : finding.call.value_or(""),
                         .function = finding.site ? plain_function(finding.site->function) : "",
                         .error = finding.id == "program-crash" ? part_after(finding.summary, " died of ", " ,.") : ""};
    std::vector<Identity> all{is_of_calls ? failed_call_in(finding.summary, finding.id)
                                          : with_names_in(finding.summary, typed)};
    for (const std::string& line : finding.evidence) {
        const bool is_consequence = is_of_calls && line.starts_with("  cl") && contains(line, " returned ");
        if (is_consequence || line.starts_with("Also: ")) {
            const std::string rest = line.substr(is_consequence ? 2 : 6);
            all.push_back(is_of_calls ? failed_call_in(rest, finding.id) : with_names_in(rest, all.front()));
        }
    }
    return all;
}

/// Of a fault between two calls, a sentence may give only one side.
bool is_side_of(const std::string& side, const std::string& both) {
    return both.starts_with(side + " and ") || both.ends_with(" and " + side);
}

} // namespace

std::vector<Identity> identities_of(const Finding& finding) {
    return finding.identities.empty() ? identities_in_text(finding) : finding.identities;
}

std::optional<int> parts_in_common(const Identity& one, const Identity& other, bool is_from_text) {
    if (one.id != other.id) {
        return std::nullopt;
    }
    int common = 0;
    for (const auto part :
         {&Identity::kernel, &Identity::call, &Identity::function, &Identity::argument, &Identity::error}) {
        const std::string& a = one.*part;
        const std::string& b = other.*part;
        if (a == b || (is_from_text && (is_side_of(a, b) || is_side_of(b, a)))) {
            ++common;
        } else if (!is_from_text || (!a.empty() && !b.empty())) {
            return std::nullopt;
        }
    }
    return common;
}

std::string identity_text(const Identity& identity) {
    Strings parts{identity.id,       identity.kernel.empty() ? "" : "kernel " + identity.kernel,
                  identity.call,     identity.function.empty() ? "" : "in " + identity.function,
                  identity.argument, identity.error};
    std::erase(parts, "");
    return join(parts, ", ");
}

} // namespace cldoctor
