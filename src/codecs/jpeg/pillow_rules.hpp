// Where Pillow may refuse a JPEG that libjpeg decodes. Such a file is left to Pillow.
#pragma once

#include "codecs/jpeg/header.hpp"

namespace headrace::jpeg {

/// Pillow hands libjpeg this many bytes of a file at a time.
constexpr std::size_t kPillowPiece = 1 << 16;

/// Whether Pillow may fail as it reads this application segment.
bool is_doubtful_metadata(std::uint8_t marker, std::span<const std::uint8_t> body);

/// The same, for all segments before the first scan.
bool has_doubtful_metadata(std::span<const std::uint8_t> file, const Header& header);

}  // namespace headrace::jpeg
