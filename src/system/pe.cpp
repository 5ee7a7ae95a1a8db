#include "system/pe.hpp"

#include <cstring>

#include <fmt/core.h>

namespace cldoctor::system {
namespace {

constexpr std::uint32_t most_entries = 65536;

/// Whatever lies outside the file reads as zero.
class PeImage {
public:
    explicit PeImage(std::string_view image) : image_(image), header_(number(0x3c, 4)) {}

    [[nodiscard]] bool has_header() const { return image_.starts_with("MZ") && number(header_, 4) == 0x4550; }
    [[nodiscard]] std::uint32_t machine() const { return number(header_ + 4, 2); }
    [[nodiscard]] bool is_64_bit() const { return number(header_ + 24, 2) == 0x20b; }

    [[nodiscard]] bool is_cut_short() const {
        for (std::uint32_t index = 0; index < section_count(); ++index) {
            const std::uint64_t start = section(index);
            if (start + 40 > image_.size() ||
                std::uint64_t{number(start + 20, 4)} + number(start + 16, 4) > image_.size()) {
                return true;
            }
        }
        return section_count() == 0;
    }

    [[nodiscard]] std::uint32_t directory(std::uint32_t index) const {
        return number(header_ + (is_64_bit() ? 136 : 120) + 8ULL * index, 4);
    }

    /// At an address relative to the base.
    [[nodiscard]] std::uint32_t loaded_number(std::uint64_t address, std::size_t width = 4) const {
        return number(offset_of(address), width);
    }

    [[nodiscard]] std::string loaded_text(std::uint64_t address) const {
        const std::string_view rest = image_.substr(static_cast<std::size_t>(offset_of(address)), 260);
        return std::string(rest.substr(0, rest.find('\0')));
    }

private:
    [[nodiscard]] std::uint32_t number(std::uint64_t offset, std::size_t width) const {
        std::uint32_t value = 0;
        if (offset + width <= image_.size()) {
            std::memcpy(&value, image_.data() + offset, width);
        }
        return value;
    }

    [[nodiscard]] std::uint32_t section_count() const { return std::min(number(header_ + 6, 2), 96U); }
    [[nodiscard]] std::uint64_t section(std::uint32_t index) const {
        return header_ + 24 + number(header_ + 20, 2) + 40ULL * index;
    }

    [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const {
        for (std::uint32_t index = 0; index < section_count(); ++index) {
            if (const std::uint64_t within = address - number(section(index) + 12, 4);
                within < number(section(index) + 16, 4)) {
                return std::min<std::uint64_t>(number(section(index) + 20, 4) + within, image_.size());
            }
        }
        return image_.size();
    }

    std::string_view image_;
    std::uint64_t header_;
};

} // namespace

Binary inspect_pe(std::string_view image) {
    static const std::map<std::uint32_t, std::string> machines{
        {0x14c, "x86"}, {0x8664, "x86-64"}, {0xaa64, "Arm64"}, {0x1c4, "Arm"}};
    const PeImage pe(image);
    Binary binary{.exists = true};
    if (!pe.has_header()) {
        binary.damage = image.empty() ? "it is empty" : "it is not a Windows DLL";
        return binary;
    }
    binary.bits = pe.is_64_bit() ? 64 : 32;
    binary.architecture =
        machines.contains(pe.machine()) ? machines.at(pe.machine()) : fmt::format("machine type {:#x}", pe.machine());
    binary.foreign = !binary.architecture.starts_with("x86");
    if (pe.is_cut_short()) {
        binary.damage =
            fmt::format("it is cut short after {}, before the end of its code and data", counted(image.size(), "byte"));
    }
    return binary;
}

std::vector<Import> imports_of_pe(std::string_view image) {
    struct Table {
        std::uint32_t directory;
        std::uint64_t entry_size;
        std::uint64_t name_at;
    };
    const PeImage pe(image);
    std::vector<Import> imports;
    for (const Table table : {Table{1, 20, 12}, Table{13, 32, 4}}) {
        const std::uint32_t start = pe.directory(table.directory);
        for (std::uint32_t index = 0; pe.has_header() && start != 0 && index < 1024; ++index) {
            const std::string name = pe.loaded_text(pe.loaded_number(start + index * table.entry_size + table.name_at));
            if (name.empty()) {
                break;
            }
            imports.push_back({name, table.directory == 13});
        }
    }
    return imports;
}

std::map<std::uint64_t, std::string> exports_of_pe(std::string_view image) {
    const PeImage pe(image);
    const std::uint64_t table = pe.directory(0);
    std::map<std::uint64_t, std::string> functions;
    for (std::uint64_t index = 0;
         pe.has_header() && table != 0 && index < std::min(pe.loaded_number(table + 24), most_entries); ++index) {
        const std::uint64_t ordinal = pe.loaded_number(pe.loaded_number(table + 36) + 2 * index, 2);
        functions[pe.loaded_number(pe.loaded_number(table + 28) + 4 * ordinal)] =
            pe.loaded_text(pe.loaded_number(pe.loaded_number(table + 32) + 4 * index));
    }
    return functions;
}

} // namespace cldoctor::system
