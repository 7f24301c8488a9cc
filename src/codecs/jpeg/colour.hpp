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
  /// The samples that may be read. Neighbours past them are clamped, as libjpeg does at the image's edges.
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

/// A patch is 4x4 pixels, from multiples of four on. One component of it is a word for each row.
using PatchRows = std::uint32_t[kQuad];

/// A pixel of a component that is half as wide, and with `Tall` half as high, from the four samples around
/// it. Each of `near` and `far` is a column: three times the nearer row's sample, plus the other's. Without
/// `Tall`, a row stands for both.
template <bool Tall>
HR_SHARED int interpolate(int near, int far, bool odd) {
  return (3 * near + far + (odd ? (Tall ? 7 : 8) : (Tall ? 8 : 4))) >> 4;
}

template <bool Tall>
HR_SHARED void widen_patch(const Samples& samples, int x, int y, PatchRows& out) {
  int columns[4];
  int around[4][4];
  HR_UNROLL
  for (int i = 0; i < 4; ++i) columns[i] = samples.column(x / 2 - 1 + i);
  HR_UNROLL
  for (int j = 0; j < 4; ++j) {
    const std::uint8_t* row = samples.row(Tall ? y / 2 - 1 + j : y + j);
    HR_UNROLL
    for (int i = 0; i < 4; ++i) around[j][i] = row[columns[i]];
  }
  // Output k lies between sample kNear[k], with weight 3, and sample kFar[k].
  constexpr int kNear[] = {1, 1, 2, 2};
  constexpr int kFar[] = {0, 2, 1, 3};
  HR_UNROLL
  for (int j = 0; j < kQuad; ++j) {
    const auto down = [&](int i) {
      return Tall ? 3 * around[kNear[j]][i] + around[kFar[j]][i] : 4 * around[j][i];
    };
    const auto value = [&](int i) { return interpolate<Tall>(down(kNear[i]), down(kFar[i]), i % 2 != 0); };
    out[j] = pack_clamped(value(0), value(1), value(2), value(3));
  }
}

/// A component's value at one pixel, for the samplings that are rare.
HR_SHARED int upsample_pixel(const Samples& samples, int x, int y) {
  const int column = samples.column(x / samples.ratio_x);
  const int near = samples.row(y / samples.ratio_y)[column];
  if (!samples.smooth) return near;
  return (3 * near + samples.row(y / 2 + (y % 2 != 0 ? 1 : -1))[column] + 1 + y % 2) >> 2;
}

HR_SHARED void upsample_patch(const Samples& samples, int x, int y, PatchRows& out) {
  if (samples.ratio_x == 1 && samples.ratio_y == 1) {
    // A patch lies within one block, so all of it has been decoded.
    const Address corner = samples.origin + static_cast<Address>(std::int64_t{y} * samples.pitch + x);
    HR_UNROLL
    for (int j = 0; j < kQuad; ++j)
      out[j] = *pointer_to<const std::uint32_t>(corner + static_cast<Address>(j * samples.pitch));
  } else if (samples.smooth && samples.ratio_x == 2) {
    samples.ratio_y == 2 ? widen_patch<true>(samples, x, y, out) : widen_patch<false>(samples, x, y, out);
  } else {
    HR_UNROLL
    for (int j = 0; j < kQuad; ++j) {
      out[j] = 0;
      HR_NO_UNROLL
      for (int i = 0; i < kQuad; ++i)
        out[j] |= static_cast<std::uint32_t>(upsample_pixel(samples, x + i, y + j)) << (8 * i);
    }
  }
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

  /// The patch of pixels from (x, y) on, as words. Those outside the decoded region mean nothing.
  HR_SHARED void read_patch(int x, int y, std::uint32_t (&pixels)[kQuad][kQuad]) const {
    PatchRows values[3] = {};
    HR_UNROLL
    for (int c = 0; c < 3; ++c) {
      if (c < count) upsample_patch(components[c], x, y, values[c]);
    }
    const auto fill = [&](auto convert) {
      HR_UNROLL
      for (int i = 0; i < kQuad * kQuad; ++i) {
        const auto value = [&](int c) { return byte_of(values[c][i / kQuad], i % kQuad); };
        pixels[i / kQuad][i % kQuad] = convert(value(0), value(1), value(2));
      }
    };
    if (ycc) return fill([](int luma, int cb, int cr) { return ycc_to_rgb(luma, cb, cr); });
    fill([](int red, int green, int blue) { return pack_clamped(red, green, blue, 0); });
  }
};

}  // namespace headrace::jpeg
