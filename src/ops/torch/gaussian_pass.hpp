#pragma once

#include "ops/border.hpp"
#include "ops/kinds.hpp"

namespace headrace::ops {

/// One pass of a sampled Gaussian along one axis, in float32, with the edges reflected.
struct GaussianPass : FilterOp {
  static constexpr std::string_view name = "gaussian_pass";
  static constexpr int kMostRadius = 1 << 16;
  std::int32_t vertical = 0;
  std::int32_t radius = 0;
  /// The weight of the next pixel; that of the kth is this to the power k^2. Both back ends multiply
  /// alike, but their exp() differ.
  float falloff = 0;
  /// The result's type. uint8 is rounded to nearest even.
  DType dtype = DType::Float32;

  void fields(auto&& visit) {
    visit("vertical", vertical), visit("radius", radius), visit("falloff", falloff), visit("dtype", dtype);
  }

  Format output(const Format& in) const {
    name_of(dtype);
    if (radius < 0 || radius > kMostRadius)
      refuse("blur: the kernel's size is {}, but must be 1 to {}", 2.0 * radius + 1, 2 * kMostRadius + 1);
    if (!(falloff >= 0 && falloff <= 1)) refuse("blur: sigma must be a positive number");
    return in.with(dtype);
  }

  Rect needs(Rect wanted, const Format& in) const {
    return vertical != 0 ? around(wanted, 0, radius, in) : around(wanted, radius, 0, in);
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    Pixel sum;
    float total = 0;
    const auto add = [&](int k, float weight) {
      const Pixel tap = vertical != 0 ? load(view, x, inside(Border::Reflect, y + k, in.size.height))
                                      : load(view, inside(Border::Reflect, x + k, in.size.width), y);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) sum.floats[c] += weight * channel_value(tap, in, c);
      total += weight;
    };
    add(0, 1);
    // Smaller weights are lost in the sum.
    constexpr float kLeastWeight = 0x1p-30F;
    float ratio = falloff;
    float weight = falloff;
    for (int k = 1; k <= radius && weight > kLeastWeight; ++k) {
      add(-k, weight);
      add(k, weight);
      ratio *= falloff * falloff;
      weight *= ratio;
    }
    const float scale = 1 / total;
    for (float& value : sum.floats) value = is_float(dtype) ? value * scale : rintf(value * scale);
    return pixel_of(sum.floats, Format{.size = {}, .dtype = dtype});
  }
};

}  // namespace headrace::ops
