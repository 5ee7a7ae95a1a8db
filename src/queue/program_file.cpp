#include "program_file.hpp"

#include <fstream>
#include <random>
#include <sstream>

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include "cldoctor/queue/errors.hpp"

namespace cldoctor::queue::detail {
namespace {

namespace fs = std::filesystem;

/// The line ends show a file that was copied as text.
constexpr std::string_view magic = "CLDQBIN\r\n\x1a\n";
constexpr std::uint32_t format_version = 1;
constexpr std::uintmax_t largest_file = std::uintmax_t{1} << 30;

void put_number(std::string& bytes, std::uint32_t number) {
    bytes.resize(bytes.size() + sizeof(number));
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(&bytes[bytes.size() - sizeof(number)]), number);
}

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
    if (bytes.size() < count) {
        throw Error("is cut short");
    }
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
}

std::uint32_t take_number(std::string_view& bytes) {
    return boost::endian::load_little_u32(
        reinterpret_cast<const unsigned char*>(take_bytes(bytes, sizeof(std::uint32_t)).data()));
}

std::uint32_t checksum_of(std::string_view bytes) {
    boost::crc_32_type crc;
    crc.process_bytes(bytes.data(), bytes.size());
    return crc.checksum();
}

template <class Saved> auto fields_of(Saved& program) {
    auto& by = program.made_by;
    return std::array{&by[0], &by[1], &by[2], &by[3], &program.options, &program.binary};
}

} // namespace

std::string encode(const SavedProgram& program) {
    std::string bytes(magic);
    put_number(bytes, format_version);
    for (const std::string* field : fields_of(program)) {
        put_number(bytes, static_cast<std::uint32_t>(field->size()));
        bytes += *field;
    }
    put_number(bytes, checksum_of(bytes));
    return bytes;
}

SavedProgram decode(std::string_view bytes) {
    if (!bytes.starts_with(magic)) {
        throw Error(bytes.find("CLDQBIN") < 4 ? "is damaged: it was cut short, or copied as text"
                                              : "is not a saved program");
    }
    std::string_view rest = bytes.substr(magic.size());
    if (const std::uint32_t version = take_number(rest); version != format_version) {
        throw Error("has format version " + std::to_string(version) + ", and this library reads " +
                    std::to_string(format_version));
    }
    SavedProgram program;
    for (std::string* field : fields_of(program)) {
        *field = take_bytes(rest, take_number(rest));
    }
    const std::uint32_t expected = checksum_of(bytes.substr(0, bytes.size() - rest.size()));
    if (take_number(rest) != expected || !rest.empty()) {
        throw Error("is damaged: its checksum does not match");
    }
    return program;
}

void write_program_file(const fs::path& file, const SavedProgram& program) {
    const std::string bytes = encode(program);
    if (bytes.size() > largest_file) {
        throw Error("cannot write " + file.string() + ": the binary is larger than 1 GiB");
    }
    const fs::path draft = fs::path(file).concat("." + std::to_string(std::random_device()()));
    std::ofstream stream(draft, std::ios::binary);
    stream << bytes;
    stream.close();
    std::error_code error(stream ? 0 : errno, std::generic_category());
    if (stream) {
        fs::rename(draft, file, error);
    }
    if (!stream || error) {
        std::error_code ignored;
        fs::remove(draft, ignored);
        throw Error("cannot write " + file.string() + ": " + error.message());
    }
}

SavedProgram read_program_file(const fs::path& file) {
    std::error_code error;
    if (fs::file_size(file, error) > largest_file) {
        throw Error("cannot read " + file.string() + ": " + (error ? error.message() : "it is larger than 1 GiB"));
    }
    std::ifstream stream(file, std::ios::binary);
    if (!stream) {
        throw Error("cannot read " + file.string() + ": " + std::generic_category().message(errno));
    }
    std::ostringstream bytes;
    bytes << stream.rdbuf();
    try {
        return decode(bytes.view());
    } catch (const Error& flaw) {
        throw Error(file.string() + " " + flaw.what());
    }
}

} // namespace cldoctor::queue::detail
