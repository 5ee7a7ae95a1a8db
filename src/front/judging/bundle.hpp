#pragma once

// The launches in a bundle. Each has a folder under launches/, with a launch.json that names its other files.

#include "front/judging/conclusion.hpp"
#include "protocol/saved_launch.hpp"

namespace cldoctor::verify {

using Files = std::map<std::string, std::string>;

constexpr const char* launches_folder = "launches/";
constexpr const char* launch_file = "launch.json";
constexpr const char* reproducer_file = "repro.c";

/// What the launches of one bundle may take when unpacked.
constexpr std::size_t largest_bundle = std::size_t{1} << 30;

/// The files of one launch's folder. The C reproducer is among them if it has something to check.
Files files_of(const Conclusion& conclusion, const Implementation& own);

/// From a zip or the folder that it was unpacked to, with their contents in place. A launch whose source has been
/// edited loses its answers, and the file is added to `edited`. Throws system::UnreadableArchive.
std::vector<SavedLaunch> load_bundle(const std::string& path, Strings* edited = nullptr);
/// The same from a bundle's files.
std::vector<SavedLaunch> load_launches(const Files& files, Strings* edited = nullptr);

/// Calls `visit(text, name, is_source)` for each text that a bundle keeps in a file of its own, with the name that
/// suits that file.
void for_each_stored_text(SavedLaunch& saved, const std::function<void(std::string&, const std::string&, bool)>& visit);

} // namespace cldoctor::verify
