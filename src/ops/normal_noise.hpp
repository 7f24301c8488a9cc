// Normal noise for each pixel, the same in every bit on both back ends.
#pragma once

#include <cmath>

#include "core/view.hpp"

namespace headrace {

/// The natural logarithm of a normal float. The host's and the GPU's own differ in their last bits.
HR_SHARED float portable_log(float value) {
  constexpr std::uint32_t kRootOfHalf = 0x3F3504F3;
  const int exponent = static_cast<std::int32_t>(same_bits<std::uint32_t>(value) - kRootOfHalf) >> 23;
  const float near_one =
      same_bits<float>(same_bits<std::uint32_t>(value) - (static_cast<std::uint32_t>(exponent) << 23));
  const float t = (near_one - 1) / (near_one + 1);
  const float s = t * t;
  return static_cast<float>(exponent) * 0.69314718F +
         2 * t * (1 + s * (1.0F / 3 + s * (1.0F / 5 + s * (1.0F / 7))));
}

/// SplitMix64, at a position that the coordinates give.
HR_SHARED std::uint64_t random_bits_at(std::uint64_t seed, int x, int y) {
  std::uint64_t bits =
      seed + (static_cast<std::uint64_t>(y) << 32 | static_cast<std::uint32_t>(x)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// Four independent standard normal values, by Box and Muller's method.
HR_SHARED Pixel normal_noise(std::uint64_t seed, int x, int y) {
  Pixel noise;
  HR_UNROLL
  for (int pair = 0; pair < 2; ++pair) {
    const std::uint64_t bits = random_bits_at(seed, 2 * x + pair, y);
    const float length =
        sqrtf(-2 * portable_log((static_cast<float>(static_cast<std::uint32_t>(bits >> 32)) + 1) * 0x1p-32F));
    // An angle within 45 degrees of an axis, and two bits for which axis.
    const float angle =
        static_cast<float>(static_cast<std::int32_t>(bits & ~3ULL)) * (0.78539816F * 0x1p-31F);
    const float s = angle * angle;
    const float sine = angle * (1 - s * (1.0F / 6 - s * (1.0F / 120 - s * (1.0F / 5040))));
    const float along = sqrtf(1 - sine * sine) * ((bits & 1) != 0 ? length : -length);
    noise.floats[2 * pair] = (bits & 2) != 0 ? along : sine * length;
    noise.floats[2 * pair + 1] = (bits & 2) != 0 ? sine * length : along;
  }
  return noise;
}

}  // namespace headrace
