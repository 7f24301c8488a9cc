#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Makes floats: gain (stretch x + shift)^power + lift above `knee`, and slope x + base elsewhere.
/// That is a threshold, a clamp, a gamma, and the curves of sRGB and Lab.
struct Curve : PointOp {
  static constexpr std::string_view name = "curve";
  static constexpr bool tabulated = true;
  float knee = 0;
  float power[kMaxChannels] = {1, 1, 1, 1};
  float stretch = 1, shift = 0, gain = 1, lift = 0;
  float slope = 1, base = 0;

  void fields(auto&& visit) {
    visit("knee", knee), visit("power", power), visit("stretch", stretch), visit("shift", shift);
    visit("gain", gain), visit("lift", lift), visit("slope", slope), visit("base", base);
  }
  static Format output(const Format& in) { return in.with(DType::Float32); }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float x = channel_value(pixel, in, c);
      float y = stretch * x + shift;
      if (power[c] != 1) y = power[c] == 0 ? 1 : exp2f(power[c] * log2f(y));
      pixel.floats[c] = x > knee ? gain * y + lift : slope * x + base;
    }
  }
};

}  // namespace headrace::ops
