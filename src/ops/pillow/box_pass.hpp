#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// One pass of Pillow's box blur along one axis, with the edges repeated. Three make its Gaussian blur.
struct BoxPass : FilterOp {
  static constexpr std::string_view name = "box_pass";
  static constexpr float kMostRadius = 1 << 16;
  std::int32_t vertical = 0;
  float radius = 0;

  void fields(auto&& visit) { visit("vertical", vertical), visit("radius", radius); }

  Format output(const Format& in) const {
    if (!(radius >= 0 && radius <= kMostRadius))
      refuse("blur: the radius is {}, but must be 0 to {}", radius, kMostRadius);
    if (in.dtype != DType::UInt8 || in.mode > Mode::CMYK) {
      refuse("blur: the image is {}, but must be uint8 L, LA, RGB, RGBA or CMYK", in.description());
    }
    return in;
  }

  Rect needs(Rect wanted, const Format& in) const {
    const int reach = static_cast<int>(radius) + 1;
    return vertical != 0 ? around(wanted, 0, reach, in) : around(wanted, reach, 0, in);
  }

  /// The two pixels at a distance of `reach` have the outer weight. All add up to 2^24.
  struct Weights {
    int reach;
    std::uint32_t inner;
    std::uint32_t outer;
  };

  HR_SHARED Weights weights() const {
    constexpr std::uint32_t kOne = 1 << 24;
    const int reach = static_cast<int>(radius) + 1;
    const auto inner = static_cast<std::uint32_t>(static_cast<float>(kOne) / (radius * 2 + 1));
    return {reach, inner, (kOne - static_cast<std::uint32_t>(2 * reach - 1) * inner) / 2};
  }

  HR_SHARED static std::uint32_t level(std::uint32_t sum) { return (sum + (1 << 23)) >> 24; }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const auto [reach, inner, outer] = weights();
    const int last = (vertical != 0 ? in.size.height : in.size.width) - 1;
    std::uint32_t sums[kMaxChannels] = {};
    for (int k = -reach; k <= reach; ++k) {
      const int at = clamped((vertical != 0 ? y : x) + k, 0, last);
      const std::uint32_t bytes = load(view, vertical != 0 ? x : at, vertical != 0 ? at : y).bytes;
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c)
        sums[c] +=
            static_cast<std::uint32_t>(byte_of(bytes, c)) * (k == -reach || k == reach ? outer : inner);
    }
    return {pack_bytes(level(sums[0]), level(sums[1]), level(sums[2]), level(sums[3]))};
  }
};

}  // namespace headrace::ops
