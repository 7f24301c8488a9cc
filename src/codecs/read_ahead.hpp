// Reading the files that will probably be asked for next, on threads that do nothing else.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codecs/files.hpp"

namespace headrace {

/// Starts to read these files, in order, and drops what is left of the last list. Says whether storage made
/// a read of that list wait.
///
/// One thread reads while files come from the page cache. Where storage makes it wait, up to 128 do.
bool read_ahead(std::vector<std::string> paths);

/// The bytes of a listed file, if they were read and it has not changed since. Waits for a read under way.
/// With a descriptor, that must be of the same file.
std::optional<SharedBytes> take_read_ahead(const std::string& path, int descriptor = -1);

}  // namespace headrace
