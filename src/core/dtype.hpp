// Element types: their sizes, names and roundings.
#pragma once

#include <string_view>

#include "core/portable.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

constexpr int kDTypeCount = static_cast<int>(DType::Bool) + 1;

HR_SHARED int size_of(DType dtype) {
  // A digit for each type, the first lowest. Kernels ask for every store, and a shift is less than a switch.
  constexpr std::uint64_t kLogarithms = 0x043332101211320;
  return 1 << (kLogarithms >> 4 * (static_cast<int>(dtype) & 15) & 15);
}

/// Whether operations compute in this type.
inline bool is_pixel_type(DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::UInt16; }

HR_SHARED bool is_float(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16;
}

std::string_view name_of(DType dtype);
/// One of the pixel types.
DType dtype_named(std::string_view name);
DType any_dtype_named(std::string_view name);

HR_SHARED std::uint16_t to_bfloat16(float value) {
  const auto bits = same_bits<std::uint32_t>(value);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return 0x7FC0;
  return static_cast<std::uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

HR_SHARED float from_bfloat16(std::uint16_t bits) { return same_bits<float>(std::uint32_t{bits} << 16); }

HR_SHARED std::uint16_t to_float16(float value) {
  const std::uint32_t sign = (same_bits<std::uint32_t>(value) >> 16) & 0x8000;
  const std::uint32_t magnitude = same_bits<std::uint32_t>(value) & 0x7FFFFFFF;
  std::uint32_t half = 0;
  if (magnitude >= 0x47800000) {
    half = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
  } else if (magnitude < 0x38800000) {
    // A float16 below 2^-14 is a multiple of 2^-24, which is the last place of a float32 beside 0.5.
    half = same_bits<std::uint32_t>(same_bits<float>(magnitude) + 0.5F) - 0x3F000000;
  } else {
    half = (magnitude - 0x38000000 + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
  }
  return static_cast<std::uint16_t>(sign | half);
}

HR_SHARED float from_float16(std::uint16_t bits) {
  const std::uint32_t rest = (bits & 0x7FFFU) << 13;
  const float magnitude =
      rest >= 0x0F800000 ? same_bits<float>(rest | 0x7F800000) : same_bits<float>(rest) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// The value of a float type that is nearest to `value`.
HR_SHARED float rounded_to(DType dtype, float value) {
  if (dtype == DType::Float16) return from_float16(to_float16(value));
  if (dtype == DType::BFloat16) return from_bfloat16(to_bfloat16(value));
  return value;
}

/// How `value` is stored as an element. An int64 is these bits, sign-extended.
HR_SHARED std::uint32_t element_bits(DType dtype, float value) {
  switch (dtype) {
    case DType::Float32: return same_bits<std::uint32_t>(value);
    case DType::Float16: return to_float16(value);
    case DType::BFloat16: return to_bfloat16(value);
    default: return static_cast<std::uint32_t>(static_cast<std::int32_t>(value));
  }
}

}  // namespace headrace
