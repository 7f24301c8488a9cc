#pragma once

#include "ops/basic/reinterpret.hpp"

namespace headrace::ops::cvcuda {

HR_SHARED bool is_signed_integer(DType dtype) {
  return dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32;
}

/// The value of channel c, whatever type is carried.
HR_SHARED double carried_value(const Pixel& pixel, const Format& in, int c) {
  const float held = channel_value(pixel, in, c);
  if (in.carried == 0) return held;
  const DType dtype = in.element_type();
  const int unused = 32 - 8 * size_of(dtype);
  const auto bits = unused == 0 ? same_bits<std::uint32_t>(held) : static_cast<std::uint32_t>(held);
  if (dtype == DType::Float16) return from_float16(static_cast<std::uint16_t>(bits));
  if (dtype == DType::UInt32) return bits;
  return static_cast<std::int32_t>(bits << unused) >> unused;
}

/// What the carrier of an integer type holds for `value`. NaN becomes 0.
HR_SHARED float carried_integer(double value, DType dtype, Rounding rounding) {
  constexpr double kWidest = 0x1p62;
  const bool rounds = rounding == Rounding::Nearest || rounding == Rounding::NearestWrap;
  const double bounded =
      value == value ? clamped(value, -kWidest, kWidest) : 0;  // NOLINT(misc-redundant-expression)
  const auto level = static_cast<std::int64_t>(rounds ? rint(bounded) : bounded);
  const std::int64_t count = std::int64_t{1} << 8 * size_of(dtype);
  const std::int64_t least = is_signed_integer(dtype) ? -count / 2 : 0;
  const std::int64_t kept =
      rounding >= Rounding::NearestWrap ? level : clamped(level, least, least + count - 1);
  const auto bits = static_cast<std::uint32_t>(kept & (count - 1));
  return size_of(dtype) == 4 ? same_bits<float>(bits) : static_cast<float>(bits);
}

/// scale x + offset in float64, from any type to float32 or an integer type.
///
/// It is no PointOp, so that its long code stays out of the kernel that changes the colours of bytes.
struct Convert : FilterOp {
  static constexpr std::string_view name = "cv_convert";
  static constexpr bool takes_uint16 = true;
  static constexpr bool takes_carried = true;
  static constexpr bool lengthy = true;
  double scale[kMaxChannels] = {1, 1, 1, 1};
  double offset[kMaxChannels] = {};
  DType dtype = DType::Float32;
  Rounding rounding = Rounding::Nearest;

  void fields(auto&& visit) {
    visit("scale", scale), visit("offset", offset), visit("dtype", dtype), visit("rounding", rounding);
  }

  Format output(const Format& in) const {
    if (dtype == DType::Float16) refuse("convertto: float16 is made by a cast");
    return carrying(in, dtype);
  }
  static Rect needs(Rect wanted, const Format& /*in*/) { return wanted; }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const Pixel old = load(view, x, y);
    Pixel made;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c >= view.channels) break;
      const double value = scale[c] * carried_value(old, in, c) + offset[c];
      made.floats[c] =
          dtype == DType::Float32 ? static_cast<float>(value) : carried_integer(value, dtype, rounding);
      if (size_of(dtype) == 1) made.bytes |= static_cast<std::uint32_t>(made.floats[c]) << (8 * c);
    }
    return made;
  }
};

}  // namespace headrace::ops::cvcuda
