#pragma once

#include <cmath>

#include "ops/kinds.hpp"

namespace headrace::ops {

/// A function of each value of a float image, whose result the image's type holds exactly.
struct Unary : PointOp {
  enum class Function : std::int32_t { Round = 0, Floor = 1, Ceil = 2, Truncate = 3, Absolute = 4 };

  static constexpr std::string_view name = "unary";
  static constexpr bool tabulated = true;
  Function function = Function::Round;

  void fields(auto&& visit) { visit("function", function); }

  Format output(const Format& in) const {
    if (function < Function::Round || function > Function::Absolute)
      refuse("unary: the function is {}, but must be 0 to 4", static_cast<int>(function));
    if (!in.is_float()) refuse("unary: the image is {}, but must be of a float type", name_of(in.dtype));
    return in;
  }

  HR_SHARED void apply(Pixel& pixel, const Format& /*in*/) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) pixel.floats[c] = result(pixel.floats[c]);
  }

  HR_SHARED float result(float value) const {
    switch (function) {
      case Function::Round: return rintf(value);
      case Function::Floor: return floorf(value);
      case Function::Ceil: return ceilf(value);
      case Function::Truncate: return truncf(value);
      default: return fabsf(value);
    }
  }
};

}  // namespace headrace::ops
