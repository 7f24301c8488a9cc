#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops::cvcuda {

/// Makes float HSV of RGB, or the reverse. Saturation is 0 to 1, and value is on the colours' scale.
struct Hsv : PointOp {
  static constexpr std::string_view name = "hsv";
  std::int32_t to_rgb = 0;
  /// The hue of a full turn.
  float turn = 360;
  /// Hues are made whole numbers, below `turn`.
  std::int32_t whole_hues = 0;

  void fields(auto&& visit) { visit("to_rgb", to_rgb), visit("turn", turn), visit("whole_hues", whole_hues); }

  static Format output(const Format& in) {
    if (in.channels() != 3) refuse("HSV: the image has {} channel(s), but must have 3", in.channels());
    return in.with(DType::Float32);
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    const float a = channel_value(pixel, in, 0);
    const float b = channel_value(pixel, in, 1);
    const float c = channel_value(pixel, in, 2);
    pixel = to_rgb != 0 ? rgb_of(a, b, c) : hsv_of(a, b, c);
  }

  HR_SHARED Pixel hsv_of(float r, float g, float b) const {
    const float value = greater(r, greater(g, b));
    const float range = value - lesser(r, lesser(g, b));
    const float sixths = value == r ? g - b : value == g ? b - r + 2 * range : r - g + 4 * range;
    float hue = range == 0 ? 0 : sixths * turn / (6 * range);
    if (whole_hues != 0) hue = floorf(hue + 0.5F);
    return {0, {hue < 0 ? hue + turn : hue, value == 0 ? 0 : range / fabsf(value), value}};
  }

  HR_SHARED Pixel rgb_of(float hue, float saturation, float value) const {
    const float turns = hue / turn;
    const float sixths = 6 * (turns - floorf(turns));
    // A colour is full within a sixth of a turn from its own hue, and fades over the next sixth.
    const auto colour = [&](float own) {
      const float away = fabsf(sixths - own);
      return value * (1 - saturation * clamped(lesser(away, 6 - away) - 1, 0.0F, 1.0F));
    };
    return {0, {colour(0), colour(2), colour(4)}};
  }
};

}  // namespace headrace::ops::cvcuda
