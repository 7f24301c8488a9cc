#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

struct Multiply : PointOp {
  static constexpr std::string_view name = "multiply";
  static constexpr bool tabulated = true;
  float factor = 1;

  void fields(auto&& visit) { visit("factor", factor); }

  static Format output(const Format& in) {
    if (!in.is_float()) refuse("multiply: the image is {}, but must be of a float type", name_of(in.dtype));
    return in;
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    for (float& value : pixel.floats) value = rounded_to(in.dtype, value * factor);
  }
};

}  // namespace headrace::ops
