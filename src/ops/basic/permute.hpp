#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Makes an image with the channels of `mode`, whose channel c is the input's channel order[c].
struct Permute : PointOp {
  static constexpr std::string_view name = "permute";
  static constexpr bool takes_uint16 = true;
  static constexpr bool takes_carried = true;
  Mode mode = Mode::RGB;
  std::int32_t order[kMaxChannels] = {};

  void fields(auto&& visit) { visit("mode", mode), visit("order", order); }

  Format output(const Format& in) const {
    for (const int channel : order) {
      if (channel < 0 || channel >= in.channels())
        refuse("permute: there is no channel {} among {}", channel, in.channels());
    }
    return in.with(mode);
  }

  HR_SHARED void apply(Pixel& pixel, const Format& /*in*/) const {
    const Pixel old = pixel;
    pixel.bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      pixel.bytes |= static_cast<std::uint32_t>(byte_of(old.bytes, order[c])) << (8 * c);
      pixel.floats[c] = order[c] < 2 ? (order[c] == 0 ? old.floats[0] : old.floats[1])
                                     : (order[c] == 2 ? old.floats[2] : old.floats[3]);
    }
  }
};

}  // namespace headrace::ops
