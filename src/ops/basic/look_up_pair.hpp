#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Any function of two uint8 images. Each float32 value is 256 y + x, for their levels y and x, and becomes
/// that channel of the other image's pixel (x, y). The other image is 256x256, and gives the result its type.
/// A table of one channel serves all of the image's.
struct LookUpPair : PointOp {
  static constexpr std::string_view name = "look_up_pair";
  static constexpr bool binary = true;
  static constexpr Size kTableSize{256, 256};

  static void fields(auto&& /*visit*/) {}

  static Format output(const Format& in, const Format& table) {
    if (in.dtype != DType::Float32 || table.size != kTableSize ||
        (table.channels() != 1 && table.channels() != in.channels())) {
      refuse("look_up_pair: the image must be float32, and its table 256x256 with one channel or as many");
    }
    return in.with(table.dtype);
  }

  static Rect needs_of_other(Rect /*wanted*/) { return whole(kTableSize); }

  HR_SHARED static void apply(Pixel& pixel, const Site& site) {
    constexpr float kLast = 65535;
    View channel = site.other;
    channel.channels = 1;
    channel.packed_u8 = false;
    pixel.bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float value = pixel.floats[c];
      const int levels = value >= 0 && value <= kLast ? static_cast<int>(value) : 0;
      const Pixel entry = load(channel, levels & 255, levels >> 8);
      pixel.bytes |= entry.bytes << (8 * c);
      pixel.floats[c] = entry.floats[0];
      if (c + 1 < site.other.channels) channel.origin += static_cast<Address>(channel.step_channel);
    }
  }
};

}  // namespace headrace::ops
