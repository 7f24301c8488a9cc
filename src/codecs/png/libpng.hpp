// Decoding a PNG, with libpng.
#pragma once

#include "codecs/source.hpp"

namespace headrace::png {

/// Decodes `region` into a view of words whose rows are contiguous. Throws BadFile.
void decode(const HostFile& file, Rect region, const View& out);

}  // namespace headrace::png
