#pragma once

#include <CL/cl.h>

#include "protocol/channel.hpp"
#include "system/library.hpp"

namespace cldoctor {

/// The driver or loader of a job, loaded and wired to the seam.
class Connection {
public:
    /// On failure `survey` says why.
    static std::optional<Connection> open(const Job& job, Channel& channel, Survey& survey);

    [[nodiscard]] const std::vector<cl_platform_id>& platforms() const { return platforms_; }

    /// Sends the seam's calls to this platform, and limits them to its version, which is returned.
    int select(cl_platform_id platform) const;

private:
    Connection(system::Library library, bool is_loader) : library_(std::move(library)), is_loader_(is_loader) {}

    bool wire_driver(Survey& survey) const;
    bool find_platforms(Survey& survey);
    [[nodiscard]] void* extension_function(const char* name) const;

    system::Library library_;
    bool is_loader_;
    std::vector<cl_platform_id> platforms_;
};

/// A platform's devices. `status` is what clGetDeviceIDs returned.
std::vector<cl_device_id> devices_of(cl_platform_id platform, cl_int& status);

/// The bytes that a query returns, or nothing if it fails. With no `size`, that is asked for first.
std::optional<std::string> query(cl_platform_id platform, cl_uint name, std::size_t size = 0);
std::optional<std::string> query(cl_device_id device, cl_uint name, std::size_t size = 0);

template <class T, class Getter, class Object> T info(Getter getter, Object object, cl_uint name) {
    T value{};
    getter(object, name, sizeof(value), &value, nullptr); // NOLINT(bugprone-sizeof-expression): T may be a handle
    return value;
}

template <class Object> std::string query_text(Object object, cl_uint name) {
    const std::string bytes = query(object, name).value_or("");
    return bytes.substr(0, bytes.find('\0'));
}

} // namespace cldoctor
