#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Adds, subtracts, multiplies or divides by a number for each channel in float32, and rounds once to
/// `dtype`.
struct Arithmetic : PointOp {
  enum class Operator : std::int32_t { Add = 0, Subtract = 1, Multiply = 2, Divide = 3 };

  static constexpr std::string_view name = "arithmetic";
  static constexpr bool takes_uint16 = true;
  static constexpr bool tabulated = true;
  Operator by = Operator::Add;
  float operand[kMaxChannels] = {};
  DType dtype = DType::Float32;
  /// Only for uint8 and uint16. A float type takes the nearest value, with ties to even.
  Rounding rounding = Rounding::Nearest;

  void fields(auto&& visit) {
    visit("operator", by), visit("operand", operand), visit("dtype", dtype), visit("rounding", rounding);
  }

  Format output(const Format& in) const {
    if (by < Operator::Add || by > Operator::Divide)
      refuse("arithmetic: the operator is {}, but must be 0 to 3", static_cast<int>(by));
    if (rounding < Rounding::Nearest || rounding > Rounding::TruncateWrap)
      refuse("arithmetic: the rounding is {}, but must be 0 to 3", static_cast<int>(rounding));
    if (dtype != DType::UInt8 && dtype != DType::UInt16 && !is_float(dtype))
      refuse("arithmetic: the type is {}, but must be uint8, uint16 or a float type", name_of(dtype));
    return in.with(dtype);
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c)
      pixel.floats[c] = rounded_to(dtype, result(channel_value(pixel, in, c), operand[c]));
    if (dtype == DType::UInt8) pixel = with_bytes(pixel, rounding);
    if (dtype != DType::UInt16) return;
    for (float& value : pixel.floats) value = rounded_to_uint16(value, rounding);
  }

  HR_SHARED float result(float a, float b) const {
    switch (by) {
      case Operator::Add: return a + b;
      case Operator::Subtract: return a - b;
      case Operator::Multiply: return a * b;
      default: return a / b;
    }
  }
};

}  // namespace headrace::ops
