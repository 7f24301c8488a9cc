// PNG as a file format.
#pragma once

#include "codecs/file_format.hpp"
#include "codecs/png/header.hpp"

namespace headrace::png {

const FileFormat& file_format();

/// The file must be a PNG.
inline const Header& header_of(const EncodedFile& file) { return file.header<Header>(); }

/// Empty for a PNG that the GPU can decode.
std::string_view why_not_on_gpu(const EncodedFile& file);

}  // namespace headrace::png
