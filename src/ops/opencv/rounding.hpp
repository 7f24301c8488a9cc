// How OpenCV rounds, which depends on the processor that it runs on.
#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops::opencv {

/// a b + c. OpenCV rounds that once where the processor has AVX2, and twice elsewhere.
HR_SHARED float multiply_add(bool fused, float a, float b, float c) {
  return fused ? fmaf(a, b, c) : a * b + c;
}

/// The nearest integer to a number within 2^22, with ties to even. On the host rintf() would be a call.
HR_SHARED int nearest(float value) {
#ifdef __CUDA_ARCH__
  return __float2int_rn(value);
#else
  constexpr float kNoFraction = 0x1.8p23F;
  return static_cast<int>(same_bits<std::uint32_t>(value + kNoFraction) -
                          same_bits<std::uint32_t>(kNoFraction));
#endif
}

HR_SHARED std::uint32_t nearest_byte(float value) { return clamp_to_byte(nearest(value)); }

/// Keeps a coordinate within what an int holds. NaN lies far before the image.
template <class Number>
HR_SHARED Number within_reach(Number value) {
  constexpr auto kLimit = static_cast<Number>(kMaxCoordinate);
  return lesser(greater(-kLimit, value), kLimit);
}

/// A coordinate as the pixel at or before it, and the way from there to the next.
struct Split {
  int index;
  float fraction;
};

template <class Number>
HR_SHARED Split split(Number coordinate) {
  const Number value = within_reach(coordinate);
  const int cut = static_cast<int>(value);
  const int index = static_cast<Number>(cut) > value ? cut - 1 : cut;
  return {index, static_cast<float>(value - static_cast<Number>(index))};
}

/// A number below 2^23 as a float. A GPU adds eight times as fast as it converts.
HR_SHARED float float_of(std::uint32_t small) {
  constexpr float kNoFraction = 0x1p23F;
  return same_bits<float>(small | same_bits<std::uint32_t>(kNoFraction)) - kNoFraction;
}

/// Byte `c` of a word, less a whole number, in the same way.
HR_SHARED float byte_as_float(std::uint32_t bytes, int c, float less = 0) {
#ifdef __CUDA_ARCH__
  constexpr float kNoFraction = 0x1p23F;
  return same_bits<float>(__byte_perm(bytes, same_bits<std::uint32_t>(kNoFraction), 0x7440 + c)) -
         (kNoFraction + less);
#else
  return static_cast<float>(byte_of(bytes, c)) - less;
#endif
}

HR_SHARED float level_of(std::uint32_t bytes, int c) { return static_cast<float>(byte_of(bytes, c)); }

inline Format require_bytes(std::string_view operation, const Format& in) {
  if (in.dtype != DType::UInt8) refuse("{}: the type is {}, but must be uint8", operation, name_of(in.dtype));
  return in;
}

inline Format require_pixels(std::string_view operation, const Format& in) {
  if (is_empty(whole(in.size))) refuse("{}: the image is empty", operation);
  return in;
}

/// Refuses a field that is not one of an enumeration's values, which run from 0 to `last`.
template <class Choice>
void require_up_to(std::string_view operation, std::string_view field, Choice value, Choice last) {
  if (static_cast<unsigned>(value) > static_cast<unsigned>(last)) {
    refuse("{}: the {} is {}, but must be 0 to {}", operation, field, static_cast<int>(value),
           static_cast<int>(last));
  }
}

}  // namespace headrace::ops::opencv
