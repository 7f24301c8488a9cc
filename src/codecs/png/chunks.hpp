// What a PNG file's chunks say, without its pixels.
#pragma once

#include "codecs/file_format.hpp"

namespace headrace::png {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";

/// Fills in `file` and `palette`. False unless it is a still PNG whose chunks are all whole and in order.
bool read_chunks(EncodedFile& file, std::optional<Palette>& palette);

/// Why Pillow might refuse the chunks of a file that opened. Empty if it would not.
std::string_view flaw_of(const SharedBytes& file);

/// Joins the zlib stream of a file that opened. Zeros fill the rest of `to`.
void copy_stream(const EncodedFile& file, std::span<std::uint8_t> to);

Metadata read_metadata(const SharedBytes& file);

}  // namespace headrace::png
