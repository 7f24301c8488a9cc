#pragma once

#include "ops/pair_op.hpp"

namespace headrace::ops {

/// Replaces channel c with the other image's wherever bit c of `mask` is set.
struct TakeChannels : PairOp {
  static constexpr std::string_view name = "take_channels";
  static constexpr bool takes_uint16 = true;
  static constexpr bool takes_carried = true;
  std::int32_t mask = 0;

  void fields(auto&& visit) { visit("mask", mask); }

  static Format output(const Format& in, const Format& other) { return alike("merge", in, other); }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    const Pixel other = load(site.other, site.x, site.y);
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      if ((mask >> c & 1) == 0) continue;
      const std::uint32_t byte = 0xFFU << (8 * c);
      pixel.bytes = (pixel.bytes & ~byte) | (other.bytes & byte);
      pixel.floats[c] = other.floats[c];
    }
  }
};

}  // namespace headrace::ops
