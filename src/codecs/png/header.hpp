// How a PNG's pixels lie in its rows, and what they are in Pillow's mode.
#pragma once

#include <cstddef>

#include "core/portable.hpp"

namespace headrace::png {

struct Header {
  /// The bytes of the first run of IDAT chunks, which together are the zlib stream.
  std::size_t stream_bytes = 0;
  /// The bits of a sample, and the samples of a pixel.
  int depth = 8;
  int samples = 1;
  bool indexed = false;
  bool interlaced = false;

  /// A unit is what filters count in: a pixel, or a byte of several pixels.
  HR_SHARED int unit_bytes() const { return greater(depth * samples / 8, 1); }

  /// With the filter's byte, which starts the row.
  HR_SHARED std::size_t row_bytes(int width) const {
    return 1 + divide_up<std::size_t>(static_cast<std::size_t>(width) * depth * samples, 8);
  }

  /// Pillow keeps only the high byte of a 16-bit sample, unless the image is grey.
  HR_SHARED bool drops_low_bytes() const { return depth == 16 && samples > 1; }

  /// For a depth below 8: pixel `x`, given the byte that holds it. Greys are stretched to 255.
  HR_SHARED std::uint32_t narrow_pixel(std::uint32_t byte, int x) const {
    const std::uint32_t most = (1U << depth) - 1;
    const std::uint32_t value = byte >> (8 - depth - (x % 8 * depth) % 8) & most;
    return indexed ? value : value * (depth == 1 ? 255 : depth == 2 ? 85 : 17);
  }

  /// For other depths: a packed pixel, or the bits of a float for 16-bit grey. `kept` holds the bytes that
  /// Pillow keeps, the first lowest.
  HR_SHARED std::uint32_t wide_pixel(std::uint32_t kept) const {
    if (depth == 8 || samples > 2) return kept;
    const std::uint32_t first = byte_of(kept, 0);
    const std::uint32_t second = byte_of(kept, 1);
    if (samples == 2) return pack_bytes(first, first, first, second);
    return same_bits<std::uint32_t>(static_cast<float>(first << 8 | second));
  }
};

}  // namespace headrace::png
