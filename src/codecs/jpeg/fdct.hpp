// libjpeg's accurate integer forward DCT, and its quantisation.
#pragma once

#include "codecs/jpeg/mcu_samples.hpp"

namespace headrace::jpeg {

/// The zigzag index of the coefficient at a row-major position.
HR_SHARED constexpr int zigzag_index(int position) {
  // The lower half of the path mirrors the upper.
  const bool lower = position % kBlockSide + position / kBlockSide >= kBlockSide;
  const int x = (lower ? kBlockSize - 1 - position : position) % kBlockSide;
  const int y = (lower ? kBlockSize - 1 - position : position) / kBlockSide;
  const int index = (x + y) * (x + y + 1) / 2 + ((x + y) % 2 != 0 ? y : x);
  return lower ? kBlockSize - 1 - index : index;
}

/// One 8-point pass, in place.
template <int Step, int Shift>
HR_SHARED void fdct_pass(int* values) {
  const auto x = [&](int i) { return values[i * Step]; };
  const int sums[] = {x(0) + x(7), x(1) + x(6), x(2) + x(5), x(3) + x(4)};
  const int odd[] = {x(0) - x(7), x(1) - x(6), x(2) - x(5), x(3) - x(4)};
  const int outer = sums[0] - sums[3];
  const int inner = sums[1] - sums[2];
  const int results[] = {8192 * ((sums[0] + sums[3]) + (sums[1] + sums[2])),
                         11363 * odd[0] + 9633 * odd[1] + 6437 * odd[2] + 2260 * odd[3],
                         10703 * outer + 4433 * inner,
                         9633 * odd[0] - 2259 * odd[1] - 11362 * odd[2] - 6436 * odd[3],
                         8192 * ((sums[0] + sums[3]) - (sums[1] + sums[2])),
                         6437 * odd[0] - 11362 * odd[1] + 2261 * odd[2] + 9633 * odd[3],
                         4433 * outer - 10704 * inner,
                         2260 * odd[0] - 6436 * odd[1] + 9633 * odd[2] - 11363 * odd[3]};
  HR_UNROLL
  for (int k = 0; k < kBlockSide; ++k) values[k * Step] = (results[k] + (1 << (Shift - 1))) >> Shift;
}

/// The step by which one coefficient is quantised.
struct Quantiser {
  int step;
  /// Of eight times the step, which is the DCT's scale, in units of 2^-32 and rounded up.
  std::uint32_t reciprocal;

  /// The tables of the standard's Annex K, scaled as libjpeg does for a quality from 1 to 100.
  HR_SHARED static Quantiser at(int position, bool chroma, int quality) {
    // clang-format off
    static constexpr std::uint8_t kLuma[kBlockSize] = {
        16, 11, 10, 16,  24,  40,  51,  61,
        12, 12, 14, 19,  26,  58,  60,  55,
        14, 13, 16, 24,  40,  57,  69,  56,
        14, 17, 22, 29,  51,  87,  80,  62,
        18, 22, 37, 56,  68, 109, 103,  77,
        24, 35, 55, 64,  81, 104, 113,  92,
        49, 64, 78, 87, 103, 121, 120, 101,
        72, 92, 95, 98, 112, 100, 103,  99};
    // Its other rows and columns repeat the last value.
    static constexpr std::uint8_t kChroma[4][4] = {
        {17, 18, 24, 47},
        {18, 21, 26, 66},
        {24, 26, 56, 99},
        {47, 66, 99, 99}};
    // clang-format on
    const int x = position % kBlockSide;
    const int y = position / kBlockSide;
    const int base = !chroma ? kLuma[position] : x < 4 && y < 4 ? kChroma[y][x] : kChroma[3][3];
    const int percent = quality < 50 ? 5000 / quality : 200 - 2 * quality;
    const int step = clamped((base * percent + 50) / 100, 1, 255);
    return {step, 0xFFFFFFFFU / static_cast<std::uint32_t>(8 * step) + 1};
  }

  /// Divides, and rounds halves away from zero.
  HR_SHARED int quantised(int coefficient) const {
    const auto rounded =
        static_cast<std::uint32_t>((coefficient < 0 ? -coefficient : coefficient) + 4 * step);
    const auto size = static_cast<int>(std::uint64_t{rounded} * reciprocal >> 32);
    return coefficient < 0 ? -size : size;
  }
};

/// A block's quantised coefficients, row by row.
HR_SHARED void forward_dct(const SampleBlock& from, const Quantiser* quantisers, int (&block)[kBlockSize]) {
  HR_UNROLL
  for (int i = 0; i < kBlockSize; ++i)
    block[i] = byte_of(reinterpret_cast<const std::uint32_t*>(from.samples)[i / 4], i % 4) - 128;
  HR_UNROLL
  for (int y = 0; y < kBlockSize; y += kBlockSide) fdct_pass<1, 11>(block + y);
  HR_UNROLL
  for (int x = 0; x < kBlockSide; ++x) fdct_pass<kBlockSide, 15>(block + x);
  HR_UNROLL
  for (int i = 0; i < kBlockSize; ++i) block[i] = quantisers[i].quantised(block[i]);
}

}  // namespace headrace::jpeg
