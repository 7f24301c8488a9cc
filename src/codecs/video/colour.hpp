// 8-bit YUV to RGB, with the arithmetic of swscale's SIMD routine for frames that keep their size.
#pragma once

#include "core/portable.hpp"

namespace headrace::video {

struct YuvMatrix {
  /// `matrix` is numbered as in H.273. An unknown one is BT.601's.
  static YuvMatrix of(int matrix, bool is_full_range);

  /// The three bytes, red lowest.
  HR_SHARED std::uint32_t rgb(int y, int u, int v) const {
    const int grey = scaled(y - black, luma);
    return pack_clamped(grey + scaled(v - 128, red_v),
                        grey + scaled(u - 128, green_u) + scaled(v - 128, green_v),
                        grey + scaled(u - 128, blue_u), 0);
  }

  /// Each product is rounded down by itself.
  HR_SHARED static int scaled(int value, int factor) { return (value * factor) >> 13; }

  int black;
  /// Factors, in 8192ths.
  int luma, red_v, green_u, green_v, blue_u;
};

inline YuvMatrix YuvMatrix::of(int matrix, bool is_full_range) {
  // In 65536ths, for chroma of limited range.
  struct Factors {
    std::int64_t red_v, green_u, green_v, blue_u;
  };
  const Factors factors = [&]() -> Factors {
    switch (matrix) {
      case 1: return {117489, -13975, -34925, 138438};  // BT.709
      case 4: return {104448, -24759, -53109, 132798};  // FCC
      case 7: return {117579, -16907, -35559, 136230};  // SMPTE 240M
      case 9:
      case 10: return {110013, -12277, -42626, 140363};  // BT.2020
      default: return {104597, -25675, -53279, 132201};
    }
  }();
  const auto rounded = [](std::int64_t factor) { return static_cast<int>((factor + 4) >> 3); };
  const auto chroma = [&](std::int64_t factor) {
    return rounded(is_full_range ? factor * 224 / 255 : factor);
  };
  return {is_full_range ? 0 : 16,  rounded(is_full_range ? 65536 : 65536 * 255 / 219),
          chroma(factors.red_v),   chroma(factors.green_u),
          chroma(factors.green_v), chroma(factors.blue_u)};
}

}  // namespace headrace::video
