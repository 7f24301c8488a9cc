// Decoding a PNG on the host.
#pragma once

#include "codecs/file_format.hpp"

namespace headrace::png {

/// See FileFormat::decode(). All rows are inflated, to find damage, but only what `region` needs is
/// unfiltered.
void decode_rows(const EncodedFile& file, Rect region, const View& out);

}  // namespace headrace::png
