// The list of file formats.
#pragma once

#include "codecs/file_format.hpp"

namespace headrace {

/// The format whose signature is at the start of a file, or null.
const FileFormat* find_file_format(std::string_view start);

/// A format's place in the list, by which another process of this build knows it.
int number_of(const FileFormat& format);
const FileFormat& file_format_at(int number);

/// The names of all formats for a message, as "A, B or C".
std::string file_format_names();

}  // namespace headrace
