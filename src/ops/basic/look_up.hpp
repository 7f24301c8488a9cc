#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Replaces each byte with that channel of the other image's pixel at that x. The other image is 256x1.
/// An image of one channel takes all of the table's, as with a palette.
struct LookUp : PointOp {
  static constexpr std::string_view name = "look_up";
  static constexpr bool binary = true;

  static void fields(auto&& /*visit*/) {}

  static Format output(const Format& in, const Format& table) {
    if (in.dtype != DType::UInt8 || table.dtype != DType::UInt8 || table.size != kLevelsSize ||
        (in.channels() != 1 && in.channels() != table.channels())) {
      refuse("look_up: a uint8 image needs a uint8 table of 256x1 with as many channels");
    }
    return in.with(table.mode);
  }

  static Rect needs_of_other(Rect /*wanted*/) { return whole(kLevelsSize); }

  HR_SHARED static void apply(Pixel& pixel, const Site& site) {
    const std::uint32_t old = site.in.channels() == 1 ? (pixel.bytes & 255) * 0x01010101 : pixel.bytes;
    pixel.bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c >= site.other.channels) break;
      const Address entry =
          site.other.at(byte_of(old, c), 0) + static_cast<Address>(c * site.other.step_channel);
      pixel.bytes |= std::uint32_t{*pointer_to<const std::uint8_t>(entry)} << (8 * c);
    }
  }
};

}  // namespace headrace::ops
