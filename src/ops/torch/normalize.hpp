#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Subtracts, then divides, rounding to the image's type after each step as torch does.
struct Normalize : PointOp {
  static constexpr std::string_view name = "normalize";
  static constexpr bool tabulated = true;
  float mean[kMaxChannels] = {};
  float deviation[kMaxChannels] = {1, 1, 1, 1};

  void fields(auto&& visit) { visit("mean", mean), visit("deviation", deviation); }

  static Format output(const Format& in) {
    if (!in.is_float()) {
      refuse("Normalize: the image is {}, but must be of a float type; put ToTensor or ToDtype first",
             name_of(in.dtype));
    }
    return in;
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      pixel.floats[c] = rounded_to(in.dtype, rounded_to(in.dtype, pixel.floats[c] - mean[c]) / deviation[c]);
    }
  }
};

}  // namespace headrace::ops
