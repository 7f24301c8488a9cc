// What a PNG file's chunks say, without its pixels.
#pragma once

#include "codecs/metadata.hpp"
#include "codecs/source.hpp"

namespace headrace::png {

/// Gives nothing unless `file` is a still PNG whose chunks are whole and in order, up to the last.
std::optional<Source> open(const SharedBytes& file);

/// What Pillow may refuse in the chunks of a file that opened, or nothing.
std::string_view flaw_of(const SharedBytes& file);

Metadata read_metadata(const SharedBytes& file);

}  // namespace headrace::png
