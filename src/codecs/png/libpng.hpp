// Decoding a PNG, with libpng.
#pragma once

#include "codecs/file_format.hpp"

namespace headrace::png {

/// Decodes `region` into packed uint8 pixels whose rows are contiguous. Throws BadFile.
void decode_with_libpng(const EncodedFile& file, Rect region, const View& out);

}  // namespace headrace::png
