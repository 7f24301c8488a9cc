// From planes of samples to pixels: libjpeg's smooth upsampling and its colour conversion.
#pragma once

#include "core/view.hpp"
#include "headrace/geometry.hpp"

namespace headrace::jpeg {

/// The decoded part of one component.
struct Samples {
  /// Where sample (0, 0) would be. A multiple of 8, like `pitch`.
  Address origin = 0;
  int pitch = 0;
  /// The last column and row that may be read: the component's own, or else the last that were decoded.
  int first_x = 0, first_y = 0, last_x = 0, last_y = 0;
  /// Pixels for each sample.
  int ratio_x = 1, ratio_y = 1;
  /// Interpolate, and do not replicate.
  bool smooth = false;

  HR_SHARED const std::uint8_t* row(int y) const {
    return pointer_to<const std::uint8_t>(
        origin + static_cast<Address>(std::int64_t{clamped(y, first_y, last_y)} * pitch));
  }
  HR_SHARED int column(int x) const { return clamped(x, first_x, last_x); }
};

/// Whether libjpeg interpolates a component of this width.
inline bool upsamples_smoothly(int ratio_x, int ratio_y, int width) {
  return ratio_x == 2 ? ratio_y <= 2 && width > 2 : ratio_x == 1 && ratio_y == 2;
}

/// A component's values at the quad from pixel (x, y) on.
HR_SHARED void upsample_quad(const Samples& samples, int x, int y, int (&out)[kQuad]) {
  const auto quad_in = [x](const std::uint8_t* row) {
    return *reinterpret_cast<const std::uint32_t*>(row + x);
  };
  if (samples.ratio_x == 1 && samples.ratio_y == 1) {
    const std::uint32_t quad = quad_in(samples.row(y));
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i) out[i] = byte_of(quad, i);
    return;
  }
  if (!samples.smooth) {
    const std::uint8_t* row = samples.row(y / samples.ratio_y);
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i) out[i] = row[samples.column((x + i) / samples.ratio_x)];
    return;
  }
  const bool tall = samples.ratio_y == 2;
  const std::uint8_t* near = samples.row(tall ? y >> 1 : y);
  const std::uint8_t* far = tall ? samples.row((y >> 1) + ((y & 1) != 0 ? 1 : -1)) : near;
  if (samples.ratio_x == 1) {
    const std::uint32_t a = quad_in(near);
    const std::uint32_t b = quad_in(far);
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i) out[i] = (3 * byte_of(a, i) + byte_of(b, i) + 1 + (y & 1)) >> 2;
    return;
  }
  // With one row, each sum is four times a sample, and so are the biases.
  int sums[4];
  HR_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int column = samples.column((x >> 1) - 1 + i);
    sums[i] = 3 * near[column] + far[column];
  }
  const int even_bias = tall ? 8 : 4;
  const int odd_bias = tall ? 7 : 8;
  out[0] = (3 * sums[1] + sums[0] + even_bias) >> 4;
  out[1] = (3 * sums[1] + sums[2] + odd_bias) >> 4;
  out[2] = (3 * sums[2] + sums[1] + even_bias) >> 4;
  out[3] = (3 * sums[2] + sums[3] + odd_bias) >> 4;
}

HR_SHARED std::uint32_t ycc_to_rgb(int luma, int cb, int cr) {
  const int base = (luma << 16) + 32768;
  return pack_clamped((base + 91881 * (cr - 128)) >> 16,
                      (base - 22554 * (cb - 128) - 46802 * (cr - 128)) >> 16,
                      (base + 116130 * (cb - 128)) >> 16, 0);
}

/// The planes of a grey, YCbCr or RGB image.
struct Planes {
  Samples components[3];
  int count = 0;
  bool ycc = false;

  /// The quad of pixels from (x, y) on, as words.
  HR_SHARED void read_quad(int x, int y, std::uint32_t (&pixels)[kQuad]) const {
    int values[3][kQuad] = {};
    HR_UNROLL
    for (int c = 0; c < 3; ++c) {
      if (c < count) upsample_quad(components[c], x, y, values[c]);
    }
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i) {
      pixels[i] = ycc ? ycc_to_rgb(values[0][i], values[1][i], values[2][i])
                      : pack_clamped(values[0][i], values[1][i], values[2][i], 0);
    }
  }
};

}  // namespace headrace::jpeg
