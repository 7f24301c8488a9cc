// WebP files, with libwebp.
#pragma once

#include "codecs/metadata.hpp"
#include "codecs/source.hpp"

namespace headrace::webp {

/// Gives nothing unless `file` is a whole, still WebP.
std::optional<Source> open(const SharedBytes& file);

Metadata read_metadata(const SharedBytes& file);

/// Decodes `region` into a view of words whose rows are contiguous. Throws BadFile.
void decode(const HostFile& file, Rect region, const View& out);

}  // namespace headrace::webp
