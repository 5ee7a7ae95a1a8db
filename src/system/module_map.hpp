#pragma once

#include <map>
#include <sstream>

#include "model/incident.hpp"
#include "system/crash_record.hpp"

namespace cldoctor::system {

/// A process's files, from text in the form of /proc/PID/maps.
class ModuleMap {
public:
    explicit ModuleMap(const FaultDump& dump)
        : ModuleMap(
              std::string_view{dump.modules.data(), std::min<std::size_t>(dump.modules_size, dump.modules.size())}) {}

    explicit ModuleMap(std::string_view maps) {
        std::map<std::string, std::uint64_t> bases;
        for (const std::string& line : split(maps, "\n")) {
            Mapping mapping;
            char dash = 0;
            std::string permissions;
            std::uint64_t file_offset = 0;
            std::string ignored;
            std::istringstream fields(line);
            if (fields >> std::hex >> mapping.start >> dash >> mapping.end >> permissions >> file_offset >> ignored >>
                    ignored >> std::ws &&
                std::getline(fields, mapping.path) && !mapping.path.starts_with('[')) {
                mapping.base = bases.try_emplace(mapping.path, mapping.start - file_offset).first->second;
                mappings_.push_back(mapping);
            }
        }
    }

    [[nodiscard]] Frame locate(std::uint64_t address) const {
        for (const Mapping& mapping : mappings_) {
            if (address >= mapping.start && address < mapping.end) {
                return {mapping.path, address - mapping.base, ""};
            }
        }
        return {"", address, ""};
    }

    [[nodiscard]] std::vector<Frame> frames(const StackDump& dump) const {
        std::vector<Frame> located;
        for (std::size_t level = 0; level < std::min<std::size_t>(dump.depth, dump.frames.size()); ++level) {
            located.push_back(locate(dump.frames[level]));
        }
        return located;
    }

private:
    struct Mapping {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        std::uint64_t base = 0;
        std::string path;
    };
    std::vector<Mapping> mappings_;
};

} // namespace cldoctor::system
