#pragma once

// Plain structs in files, for data too large for a worker's channel. The layout is the same in 32 and 64 bits. It
// changes with the structs, so such a file must not outlive the run.

#include <bit>
#include <fstream>
#include <optional>

#include <boost/pfr/core.hpp>

#include "text/path.hpp"

namespace cldoctor {
namespace packing {

template <class T> void write(std::ostream& file, const T& value) {
    if constexpr (std::is_same_v<T, std::uint64_t> || std::is_same_v<T, double>) {
        file.write(reinterpret_cast<const char*>(&value), sizeof(value));
    } else if constexpr (std::is_scalar_v<T>) {
        write(file, static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
        write(file, value.size());
        file.write(value.data(), static_cast<std::streamsize>(value.size()));
    } else if constexpr (requires { value.has_value(); }) {
        write(file, value.has_value());
        if (value) {
            write(file, *value);
        }
    } else if constexpr (requires { value.second; }) {
        write(file, value.first);
        write(file, value.second);
    } else if constexpr (requires { value.begin(); }) {
        write(file, value.size());
        for (const auto& item : value) {
            write(file, item);
        }
    } else {
        boost::pfr::for_each_field(value, [&](const auto& field) { write(file, field); });
    }
}

struct Reader {
    std::ifstream file;
    std::uint64_t file_size = 0;

    template <class T> T next() {
        T value{};
        read(value);
        return value;
    }

    /// A driver may have written over the memory of the process that made the file.
    std::size_t length() {
        const auto count = next<std::uint64_t>();
        file.setstate(count > file_size ? std::ios::failbit : std::ios::goodbit);
        return file ? static_cast<std::size_t>(count) : 0;
    }

    template <class T> void read(T& value) {
        if constexpr (std::is_same_v<T, std::uint64_t> || std::is_same_v<T, double>) {
            file.read(reinterpret_cast<char*>(&value), sizeof(value));
        } else if constexpr (std::is_scalar_v<T>) {
            value = static_cast<T>(next<std::uint64_t>());
        } else if constexpr (std::is_same_v<T, std::string>) {
            value.resize(length());
            file.read(value.data(), static_cast<std::streamsize>(value.size()));
        } else if constexpr (requires { value.has_value(); }) {
            value = next<bool>() ? T(next<typename T::value_type>()) : std::nullopt;
        } else if constexpr (requires { typename T::mapped_type; }) {
            for (std::size_t count = length(); count > 0 && file; --count) {
                read(value[next<typename T::key_type>()]);
            }
        } else if constexpr (requires { value.begin(); }) {
            value.clear();
            for (std::size_t count = length(); count > 0 && file; --count) {
                read(value.emplace_back());
            }
        } else {
            boost::pfr::for_each_field(value, [&](auto& field) { read(field); });
        }
    }
};

} // namespace packing

/// Returns whether all of it was written.
template <class T> bool write_packed(const Path& path, const T& value) {
    std::ofstream file(std::filesystem::path{path}, std::ios::binary);
    packing::write(file, value);
    return static_cast<bool>(file.flush());
}

/// The file gets its name only once it is whole, for a reader that is waiting for it.
template <class T> bool publish_packed(const std::string& path, const T& value) {
    std::error_code error;
    if (!write_packed(path + ".part", value)) {
        std::filesystem::remove(Path(path + ".part"), error);
        return false;
    }
    std::filesystem::rename(Path(path + ".part"), Path(path), error);
    return !error;
}

/// Nothing if the file is missing or cut short.
template <class T> std::optional<T> read_packed(const Path& path) {
    std::error_code missing;
    packing::Reader reader{std::ifstream(std::filesystem::path{path}, std::ios::binary),
                           std::filesystem::file_size(path, missing)};
    auto value = reader.next<T>();
    return reader.file ? std::optional(std::move(value)) : std::nullopt;
}

} // namespace cldoctor
