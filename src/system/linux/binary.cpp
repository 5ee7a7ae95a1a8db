#include "system/binary.hpp"

#include <cstring>
#include <filesystem>
#include <optional>

#include <elf.h>

#include <boost/core/demangle.hpp>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <fmt/core.h>

#include "system/files.hpp"

namespace cldoctor::system {
namespace {

template <class Header, class Segment, class Section, class Symbol> struct ElfTypes {
    using Ehdr = Header;
    using Phdr = Segment;
    using Shdr = Section;
    using Sym = Symbol;
};
using Elf32 = ElfTypes<Elf32_Ehdr, Elf32_Phdr, Elf32_Shdr, Elf32_Sym>;
using Elf64 = ElfTypes<Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, Elf64_Sym>;

template <class T> std::optional<T> element(std::string_view image, std::uint64_t table, std::uint64_t index = 0) {
    if (table > image.size() || index >= (image.size() - table) / sizeof(T)) {
        return std::nullopt;
    }
    T value;
    std::memcpy(&value, image.data() + table + index * sizeof(T), sizeof(T));
    return value;
}

std::string processor_name(unsigned machine) {
    static const std::map<unsigned, std::string> names{{EM_386, "x86"},       {EM_X86_64, "x86-64"},
                                                       {EM_ARM, "Arm"},       {EM_AARCH64, "AArch64"},
                                                       {EM_PPC64, "PowerPC"}, {EM_RISCV, "RISC-V"}};
    const auto found = names.find(machine);
    return found != names.end() ? found->second : fmt::format("processor type {}", machine);
}

bool runs_here(unsigned machine) {
    static const unsigned own =
        element<Elf32_Ehdr>(read_start("/proc/self/exe", 64), 0).value_or(Elf32_Ehdr{}).e_machine;
    return machine == own || (own == EM_X86_64 && machine == EM_386) || (own == EM_AARCH64 && machine == EM_ARM);
}

template <class Elf> void inspect_elf(std::string_view image, Binary& binary) {
    const auto header = element<typename Elf::Ehdr>(image, 0);
    if (!header) {
        binary.damage = fmt::format("it is cut short after {}", counted(image.size(), "byte"));
        return;
    }
    binary.architecture = processor_name(header->e_machine);
    binary.foreign = !runs_here(header->e_machine);
    for (unsigned index = header->e_phnum; header->e_type == ET_EXEC && index-- > 0;) {
        const auto segment = element<typename Elf::Phdr>(image, header->e_phoff, index);
        binary.base = segment && segment->p_type == PT_LOAD ? segment->p_vaddr - segment->p_offset : binary.base;
    }
    if (header->e_type != ET_DYN && !binary.foreign) {
        binary.damage = "it is an ELF file, but not a shared library";
    }
    for (unsigned index = 0; index < header->e_phnum && binary.damage.empty() && !binary.foreign; ++index) {
        const auto segment = element<typename Elf::Phdr>(image, header->e_phoff, index);
        if (!segment || (segment->p_type == PT_LOAD &&
                         (segment->p_offset > image.size() || segment->p_filesz > image.size() - segment->p_offset))) {
            binary.damage = fmt::format("it is cut short after {}, before the end of its code and data",
                                        counted(image.size(), "byte"));
        }
    }
}

template <class Elf>
std::map<std::uint64_t, std::string> names_in_elf(std::string_view image, const std::vector<std::uint64_t>& offsets) {
    std::map<std::uint64_t, std::string> names;
    const auto header = element<typename Elf::Ehdr>(image, 0);
    for (unsigned index = 0; header && index < header->e_shnum; ++index) {
        const auto table = element<typename Elf::Shdr>(image, header->e_shoff, index);
        if (!table || (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM)) {
            continue;
        }
        const auto strings = element<typename Elf::Shdr>(image, header->e_shoff, table->sh_link);
        for (std::uint64_t entry = 0; strings && entry < table->sh_size / sizeof(typename Elf::Sym); ++entry) {
            const auto symbol = element<typename Elf::Sym>(image, table->sh_offset, entry);
            if (!symbol) {
                break;
            }
            const std::uint64_t name_at = std::uint64_t{strings->sh_offset} + symbol->st_name;
            for (const std::uint64_t offset : offsets) {
                if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && offset >= symbol->st_value &&
                    offset - symbol->st_value < symbol->st_size && name_at < image.size()) {
                    const auto text = image.substr(static_cast<std::size_t>(name_at), 1024);
                    names[offset] =
                        boost::core::demangle(std::string(text.substr(0, text.find('\0'))).c_str()).substr(0, 160);
                }
            }
        }
    }
    return names;
}

int elf_bits(std::string_view image) {
    if (!image.starts_with(ELFMAG) || image.size() <= EI_CLASS) {
        return 0;
    }
    return image[EI_CLASS] == ELFCLASS32 ? 32 : 64;
}

/// Throws if the file is unreadable or not a regular file.
template <class Reader> auto with_image(const std::string& path, const Reader& reader) {
    namespace ip = boost::interprocess;
    if (std::filesystem::file_size(path) == 0) {
        return reader(std::string_view());
    }
    const ip::mapped_region region(ip::file_mapping(path.c_str(), ip::read_only), ip::read_only);
    return reader(std::string_view(static_cast<const char*>(region.get_address()), region.get_size()));
}

} // namespace

Binary inspect_image(std::string_view image) {
    Binary binary;
    binary.exists = true;
    binary.bits = elf_bits(image);
    if (binary.bits == 32) {
        inspect_elf<Elf32>(image, binary);
    } else if (binary.bits == 64) {
        inspect_elf<Elf64>(image, binary);
    } else if (image.empty()) {
        binary.damage = "it is empty";
    } else {
        binary.damage = image.starts_with("MZ") ? "it is a Windows DLL" : "it is not an ELF library";
    }
    return binary;
}

std::map<std::uint64_t, std::string> function_names_in(std::string_view image,
                                                       const std::vector<std::uint64_t>& offsets) {
    return elf_bits(image) == 32 ? names_in_elf<Elf32>(image, offsets) : names_in_elf<Elf64>(image, offsets);
}

Binary inspect_binary(const std::string& path) {
    try {
        return with_image(path, inspect_image);
    } catch (const std::exception& error) {
        std::error_code status;
        Binary binary;
        const auto type = std::filesystem::status(path, status).type();
        binary.exists = type != std::filesystem::file_type::not_found;
        if (type == std::filesystem::file_type::regular || type == std::filesystem::file_type::none) {
            binary.damage = "it cannot be read: " + (status ? status.message() : error.what());
        } else if (binary.exists) {
            binary.damage = "it is not a regular file";
        }
        return binary;
    }
}

std::map<std::uint64_t, std::string> function_names(const std::string& path,
                                                    const std::vector<std::uint64_t>& offsets) {
    try {
        return with_image(path, [&](std::string_view image) { return function_names_in(image, offsets); });
    } catch (const std::exception&) {
        return {}; // A kernel compiled into a temporary file is gone by now.
    }
}

} // namespace cldoctor::system
