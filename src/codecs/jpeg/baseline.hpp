// Decoding a region of an ordinary baseline JPEG on the host.
#pragma once

#include "codecs/jpeg/header.hpp"
#include "core/view.hpp"

namespace headrace::jpeg {

/// Decodes `region` into packed uint8 pixels whose rows are contiguous.
///
/// False, perhaps after writing some of it, for a file that is better left to libjpeg: one that is not
/// simple, or has a rare sampling, irregular markers, data that ends early or coefficients that overflow.
bool decode_baseline(std::span<const std::uint8_t> file, const Header& header, Rect region, const View& out);

}  // namespace headrace::jpeg
