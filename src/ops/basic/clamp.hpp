#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Keeps each channel of a float image between two limits. NaN stays, and the upper limit wins.
struct Clamp : PointOp {
  static constexpr std::string_view name = "clamp";
  static constexpr bool tabulated = true;
  float low[kMaxChannels] = {};
  float high[kMaxChannels] = {};

  void fields(auto&& visit) { visit("low", low), visit("high", high); }

  static Format output(const Format& in) {
    if (!in.is_float()) refuse("clamp: the image is {}, but must be of a float type", name_of(in.dtype));
    return in;
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float raised = pixel.floats[c] < low[c] ? low[c] : pixel.floats[c];
      pixel.floats[c] = rounded_to(in.dtype, raised > high[c] ? high[c] : raised);
    }
  }
};

}  // namespace headrace::ops
