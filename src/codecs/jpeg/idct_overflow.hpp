// The inverse DCT of a block that overflows, as only a damaged one does.
//
// Pillow on x86-64 runs libjpeg-turbo's vector code, in which some sums wrap at 16 bits and each pass
// saturates. This gives its bytes. It keeps to 32-bit values and masks, since nvcc has been seen to get
// conversions to 16-bit types wrong.
#pragma once

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg {

/// The low 16 bits, as a signed number in two's complement.
HR_SHARED std::uint32_t wrap_to_16_bits(std::uint32_t value) { return (value & 0x7FFF) - (value & 0x8000); }

/// One 8-point pass, in place, whose results are clamped to -`limit` .. `limit` - 1.
HR_SHARED void wrapping_idct_pass(int* values, std::ptrdiff_t step, int shift, int limit) {
  const auto x = [&](int i) { return static_cast<std::uint32_t>(values[i * step]); };
  const std::uint32_t half = 1U << (shift - 1);
  const std::uint32_t a = 8192 * wrap_to_16_bits(x(0) + x(4)) + half;
  const std::uint32_t b = 8192 * wrap_to_16_bits(x(0) - x(4)) + half;
  const std::uint32_t c = 10703 * x(2) + 4433 * x(6);
  const std::uint32_t d = 4433 * x(2) - 10704 * x(6);
  const std::uint32_t sum15 = wrap_to_16_bits(x(1) + x(5));
  const std::uint32_t sum37 = wrap_to_16_bits(x(3) + x(7));
  const std::uint32_t e = 6437 * sum15 + 9633 * sum37;
  const std::uint32_t f = 9633 * sum15 - 6436 * sum37;
  const std::uint32_t even[] = {a + c, b + d, b - d, a - c};
  const std::uint32_t odd[] = {e + 4926 * x(1) - 7373 * x(7), f + 4177 * x(3) - 20995 * x(5),
                               e - 20995 * x(3) - 4176 * x(5), f - 7373 * x(1) - 4927 * x(7)};
  HR_UNROLL
  for (int k = 0; k < 4; ++k) {
    values[k * step] = clamped(static_cast<int>(even[k] + odd[k]) >> shift, -limit, limit - 1);
    values[(7 - k) * step] = clamped(static_cast<int>(even[k] - odd[k]) >> shift, -limit, limit - 1);
  }
}

/// Turns dequantised coefficients into samples, in place. `first_row_only` says that the other rows were zero
/// before dequantisation. The first pass is then a shift, which wraps.
HR_SHARED void wrapping_inverse_dct(int (&block)[kBlockSize], bool first_row_only) {
  HR_NO_UNROLL
  for (int x = 0; x < kBlockSide; ++x) {
    if (first_row_only) {
      const auto value = static_cast<int>(wrap_to_16_bits(4 * static_cast<std::uint32_t>(block[x])));
      for (int y = 0; y < kBlockSide; ++y) block[y * kBlockSide + x] = value;
    } else {
      wrapping_idct_pass(block + x, kBlockSide, 11, 1 << 15);
    }
  }
  HR_NO_UNROLL
  for (std::ptrdiff_t y = 0; y < kBlockSide; ++y) {
    int* row = block + y * kBlockSide;
    wrapping_idct_pass(row, 1, 18, 128);
    for (int x = 0; x < kBlockSide; ++x) row[x] += 128;
  }
}

/// The same, into rows of samples that lie `pitch` apart.
HR_SHARED void write_overflowing(int (&block)[kBlockSize], bool first_row_only, Address corner, int pitch) {
  wrapping_inverse_dct(block, first_row_only);
  HR_NO_UNROLL
  for (int i = 0; i < kBlockSize; ++i) {
    const int offset = i / kBlockSide * pitch + i % kBlockSide;
    *pointer_to<std::uint8_t>(corner + offset) = static_cast<std::uint8_t>(block[i]);
  }
}

}  // namespace headrace::jpeg
