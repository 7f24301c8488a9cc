// Decoding a JPEG on the host, with libjpeg-turbo.
#pragma once

#include "codecs/jpeg/header.hpp"
#include "core/view.hpp"

namespace headrace::jpeg {

/// Where a progressive file omits bits of this many low coefficients, libjpeg estimates them.
constexpr int kSmoothedCoefficients = 10;

/// Decodes `region` into packed uint8 pixels whose rows are contiguous. Throws BadFile where Pillow may fail.
void decode_with_libjpeg(std::span<const std::uint8_t> file, const Header& header, Rect region,
                         const View& out);

}  // namespace headrace::jpeg
