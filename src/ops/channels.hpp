// A pixel's channels as floats, and the conversions from floats back to bytes.
#pragma once

#include <cmath>

#include "core/errors.hpp"
#include "core/view.hpp"
#include "ops/format.hpp"

namespace headrace {

/// NaN becomes 0. On the host fminf() and fmaxf() would be calls, and keep loops from being vectorised.
HR_SHARED std::uint32_t truncated_to_byte(float value) {
  return static_cast<std::uint32_t>(static_cast<int>(lesser(greater(0.0F, value), 255.0F)));
}

/// A value for each channel as a pixel of an image like `format`.
HR_SHARED Pixel pixel_of(const float (&values)[kMaxChannels], const Format& format) {
  Pixel pixel;
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c) {
    if (format.in_floats()) {
      pixel.floats[c] = format.wide ? truncf(lesser(greater(0.0F, values[c]), 65535.0F))
                                    : rounded_to(format.dtype, values[c]);
    } else {
      pixel.bytes |= truncated_to_byte(values[c]) << (8 * c);
    }
  }
  return pixel;
}

/// How a float becomes an integer. The first two saturate, and the others keep the low bits.
enum class Rounding : std::int32_t { Nearest = 0, Truncate = 1, NearestWrap = 2, TruncateWrap = 3 };

HR_SHARED float channel_value(const Pixel& pixel, const Format& in, int c) {
  return in.in_floats() ? pixel.floats[c] : static_cast<float>(byte_of(pixel.bytes, c));
}

/// `values` as both floats and bytes, so that it is a pixel of either type.
HR_SHARED Pixel with_bytes(Pixel values, Rounding rounding = Rounding::Nearest) {
  constexpr float kWidest = 0x1p30F;
  const bool rounds = rounding == Rounding::Nearest || rounding == Rounding::NearestWrap;
  values.bytes = 0;
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c) {
    const float value = rounds ? rintf(values.floats[c]) : values.floats[c];
    const int level = static_cast<int>(lesser(greater(-kWidest, value), kWidest));
    values.bytes |= (rounding >= Rounding::NearestWrap ? level & 255U : clamp_to_byte(level)) << (8 * c);
  }
  return values;
}

/// The uint16 that `value` becomes.
HR_SHARED float rounded_to_uint16(float value, Rounding rounding) {
  constexpr float kWidest = 0x1p30F;
  const bool rounds = rounding == Rounding::Nearest || rounding == Rounding::NearestWrap;
  const int level = static_cast<int>(lesser(greater(-kWidest, rounds ? rintf(value) : value), kWidest));
  return static_cast<float>(rounding >= Rounding::NearestWrap ? level & 65535 : clamped(level, 0, 65535));
}

inline Format require_plain_type(std::string_view operation, const Format& format) {
  if (format.dtype != DType::UInt8 && format.dtype != DType::Float32)
    refuse("{}: the type is {}, but must be uint8 or float32", operation, name_of(format.dtype));
  return format;
}

}  // namespace headrace
