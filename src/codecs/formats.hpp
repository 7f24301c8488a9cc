// The list of file formats.
#pragma once

#include "codecs/file_format.hpp"

namespace headrace {

/// The format whose signature is at the start of a file, or null.
const FileFormat* find_file_format(std::string_view start);

/// The names of all formats for a message, as "A, B or C".
std::string file_format_names();

}  // namespace headrace
