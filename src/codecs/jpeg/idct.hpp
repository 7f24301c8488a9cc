// libjpeg's accurate integer inverse DCT.
#pragma once

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg {

/// The row-major position of the coefficient at a zigzag index.
constexpr int natural_position(int zigzag) {
  int x = 0;
  int y = 0;
  for (int i = 0; i < zigzag; ++i) {
    const bool upwards = (x + y) % 2 == 0;
    int& rising = upwards ? x : y;
    int& falling = upwards ? y : x;
    if (rising == kBlockSide - 1) {
      ++falling;
    } else {
      ++rising;
      falling = falling > 0 ? falling - 1 : 0;
    }
  }
  return y * kBlockSide + x;
}

/// One 8-point pass, in place. The sums are unsigned, so that a damaged file's overflow is defined.
template <int Step, int Shift>
HR_SHARED void idct_pass(int* values, std::uint32_t bias) {
  const auto x = [&](int i) { return static_cast<std::uint32_t>(values[i * Step]); };
  const std::uint32_t a = 8192 * (x(0) + x(4)) + bias;
  const std::uint32_t b = 8192 * (x(0) - x(4)) + bias;
  const std::uint32_t c = 10703 * x(2) + 4433 * x(6);
  const std::uint32_t d = 4433 * x(2) - 10704 * x(6);
  const std::uint32_t even[] = {a + c, b + d, b - d, a - c};
  const std::uint32_t odd[] = {11363 * x(1) + 9633 * x(3) + 6437 * x(5) + 2260 * x(7),
                               9633 * x(1) - 2259 * x(3) - 11362 * x(5) - 6436 * x(7),
                               6437 * x(1) - 11362 * x(3) + 2261 * x(5) + 9633 * x(7),
                               2260 * x(1) - 6436 * x(3) + 9633 * x(5) - 11363 * x(7)};
  HR_UNROLL
  for (int k = 0; k < 4; ++k) {
    values[k * Step] = static_cast<int>(even[k] + odd[k]) >> Shift;
    values[(7 - k) * Step] = static_cast<int>(even[k] - odd[k]) >> Shift;
  }
}

/// The first pass, over a column whose values lie `Step` apart.
template <int Step>
HR_SHARED void idct_column(int* values) {
  idct_pass<Step, 11>(values, 1U << 10);
}

/// The second pass, over a row. It gives samples that are not yet clamped.
template <int Step>
HR_SHARED void idct_row(int* values) {
  idct_pass<Step, 18>(values, (1U << 17) + (128U << 18));
}

/// Whether results of the first pass fit libjpeg-turbo's vector code, which adds two of them in 16 bits. If
/// they do, nothing else overflows there either.
class FirstPassRange {
 public:
  HR_SHARED void add(int value) { reached_ |= static_cast<std::uint32_t>(value) + kLimit; }
  HR_SHARED bool fits() const { return reached_ < 2 * kLimit; }

 private:
  static constexpr std::uint32_t kLimit = 1 << 14;
  std::uint32_t reached_ = 0;
};

/// Turns dequantised coefficients into samples, and calls `put_row(y, left four, right four)`. False, with no
/// calls, if the block overflows: Pillow's samples are then those of idct_overflow.hpp.
template <class PutRow>
HR_SHARED bool inverse_dct(int (&block)[kBlockSize], PutRow put_row) {
  HR_UNROLL
  for (int x = 0; x < kBlockSide; ++x) idct_column<kBlockSide>(block + x);
  FirstPassRange range;
  HR_UNROLL
  for (const int value : block) range.add(value);
  if (!range.fits()) return false;
  HR_UNROLL
  for (int y = 0; y < kBlockSide; ++y) {
    int* row = block + y * kBlockSide;
    idct_row<1>(row);
    put_row(y, pack_clamped(row[0], row[1], row[2], row[3]), pack_clamped(row[4], row[5], row[6], row[7]));
  }
  return true;
}

}  // namespace headrace::jpeg
