// Boost does the compression and the checksum. The records around them are written here, since no zip library is
// packaged for both Linux and MinGW.

#include "render/zip.hpp"

#include <boost/beast/zlib/deflate_stream.hpp>
#include <boost/crc.hpp>

namespace cldoctor {
namespace {

std::string deflated(const std::string& data) {
    namespace zlib = boost::beast::zlib;
    zlib::deflate_stream stream;
    std::string packed(stream.upper_bound(data.size()) + 16, '\0');
    zlib::z_params buffers;
    buffers.next_in = data.data();
    buffers.avail_in = data.size();
    buffers.next_out = packed.data();
    buffers.avail_out = packed.size();
    boost::system::error_code outcome;
    stream.write(buffers, zlib::Flush::finish, outcome);
    if (outcome != zlib::error::end_of_stream) {
        throw std::runtime_error("cannot compress: " + outcome.message());
    }
    return packed.substr(0, buffers.total_out);
}

std::string little_endian(std::size_t number, std::size_t width) {
    std::string bytes;
    for (; bytes.size() < width; number >>= 8) {
        bytes += static_cast<char>(number & 0xff);
    }
    return bytes;
}

} // namespace

std::string zip_archive(const std::map<std::string, std::string>& files) {
    constexpr std::size_t version = 20;
    constexpr std::size_t deflate = 8;
    constexpr std::size_t first_day_of_1980 = 0x21;
    std::string archive;
    std::string directory;
    for (const auto& [name, data] : files) {
        boost::crc_32_type checksum;
        checksum.process_bytes(data.data(), data.size());
        const std::string packed = deflated(data);
        const std::string header = little_endian(version, 4) + little_endian(deflate, 4) +
                                   little_endian(first_day_of_1980, 2) + little_endian(checksum.checksum(), 4) +
                                   little_endian(packed.size(), 4) + little_endian(data.size(), 4) +
                                   little_endian(name.size(), 4);
        directory += "PK\1\2" + little_endian(version, 2) + header + little_endian(0, 10) +
                     little_endian(archive.size(), 4) + name;
        archive += "PK\3\4" + header + name + packed;
    }
    return archive + directory + "PK\5\6" + little_endian(0, 4) + little_endian(files.size(), 2) +
           little_endian(files.size(), 2) + little_endian(directory.size(), 4) + little_endian(archive.size(), 4) +
           little_endian(0, 2);
}

} // namespace cldoctor
