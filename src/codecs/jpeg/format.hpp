// JPEG as a file format.
#pragma once

#include "codecs/file_format.hpp"
#include "codecs/jpeg/header.hpp"

namespace headrace::jpeg {

const FileFormat& file_format();

/// The file must be a JPEG.
inline const Header& header_of(const EncodedFile& file) { return file.header<Header>(); }

}  // namespace headrace::jpeg
