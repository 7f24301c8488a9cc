#pragma once

#include "ops/pillow/sampler.hpp"
#include "ops/projection.hpp"

namespace headrace::ops {

/// Pillow's perspective transform.
struct Perspective : WarpOp {
  static constexpr std::string_view name = "perspective";
  static constexpr bool takes_uint16 = true;
  Size size;
  double inverse[8] = {};
  float fill[kMaxChannels] = {};
  Resampling filter = Resampling::Nearest;

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("inverse", inverse);
    visit("filter", filter), visit("fill", fill);
  }

  Format output(const Format& in) const {
    check_warp_filter(name, filter, in);
    require_finite(name, inverse);
    return in.with(size);
  }

  Matrix backwards() const { return completed(inverse, 8); }

  Rect needs(Rect wanted, const Format& in) const {
    return projected_region(backwards(), wanted, in.size, warp_margin(name, filter), 0x1p-48);
  }

  Matrix matrix(const Format& /*in*/) const { return inverted(backwards()); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const auto slope = [&](int i) { return inverse[i] * (x + 0.5) + inverse[i + 1] * (y + 0.5); };
    const double divisor = slope(6) + 1;
    const Position at{(slope(0) + inverse[2]) / divisor, (slope(3) + inverse[5]) / divisor};
    return sample_like_pillow(view, in, at, filter, fill);
  }
};

}  // namespace headrace::ops
