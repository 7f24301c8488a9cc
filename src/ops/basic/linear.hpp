// Linear steps in float32, between images of bytes or floats.
#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// scale x + offset in each channel.
struct ScaleShift : PointOp {
  static constexpr std::string_view name = "scale_and_shift";
  static constexpr bool tabulated = true;
  float scale[kMaxChannels] = {1, 1, 1, 1};
  float offset[kMaxChannels] = {};
  DType dtype = DType::Float32;
  Rounding rounding = Rounding::Nearest;

  void fields(auto&& visit) {
    visit("scale", scale), visit("offset", offset), visit("dtype", dtype), visit("rounding", rounding);
  }
  Format output(const Format& in) const { return require_plain_type(name, in.with(dtype)); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c)
      pixel.floats[c] = scale[c] * channel_value(pixel, in, c) + offset[c];
    if (dtype == DType::UInt8) pixel = with_bytes(pixel, rounding);
  }
};

/// Makes each channel of an image of `mode` from a row of weights for the input's channels, and an offset.
struct Linear : PointOp {
  static constexpr std::string_view name = "linear";
  static constexpr int kRow = kMaxChannels + 1;
  float rows[kMaxChannels * kRow] = {};
  Mode mode = Mode::RGB;
  DType dtype = DType::Float32;

  void fields(auto&& visit) { visit("rows", rows), visit("mode", mode), visit("dtype", dtype); }

  Format output(const Format& in) const { return require_plain_type(name, in.with(mode).with(dtype)); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    const Pixel old = pixel;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      float sum = 0;
      HR_UNROLL
      for (int k = 0; k < kMaxChannels; ++k) {
        // A channel without weight may hold anything, even NaN.
        if (rows[c * kRow + k] != 0) sum += rows[c * kRow + k] * channel_value(old, in, k);
      }
      pixel.floats[c] = sum + rows[c * kRow + kMaxChannels];
    }
    if (dtype == DType::UInt8) pixel = with_bytes(pixel);
  }
};

}  // namespace headrace::ops
