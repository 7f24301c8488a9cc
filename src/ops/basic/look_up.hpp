#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Replaces each byte with that channel of the other image's pixel at that x. The other image is 256x1, and
/// gives the result its type. An image of one channel takes all of the table's, as with a palette, and a
/// table of one channel serves all of the image's.
struct LookUp : PointOp {
  static constexpr std::string_view name = "look_up";
  static constexpr bool binary = true;

  static void fields(auto&& /*visit*/) {}

  static Format output(const Format& in, const Format& table) {
    if (in.dtype != DType::UInt8 || table.size != kLevelsSize ||
        (in.channels() != 1 && table.channels() != 1 && in.channels() != table.channels())) {
      refuse("look_up: the image must be uint8, and its table 256x1 with one channel or as many");
    }
    if (table.channels() < in.channels()) return in.with(table.dtype);
    return (table.mode == Mode::None ? in.with_channels(table.channels()) : in.with(table.mode))
        .with(table.dtype);
  }

  static Rect needs_of_other(Rect /*wanted*/) { return whole(kLevelsSize); }

  HR_SHARED static void apply(Pixel& pixel, const Site& site) {
    const std::uint32_t old = site.in.channels() == 1 ? (pixel.bytes & 255) * 0x01010101 : pixel.bytes;
    const View& table = site.other;
    const std::int64_t step = table.channels == 1 ? 0 : table.step_channel;
    const int channels = greater<int>(table.channels, site.in.channels());
    pixel.bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c >= channels) break;
      const Address entry = table.at(byte_of(old, c), 0) + static_cast<Address>(c * step);
      if (table.dtype == DType::UInt8) {
        pixel.bytes |= std::uint32_t{*pointer_to<const std::uint8_t>(entry)} << (8 * c);
      } else {
        pixel.floats[c] = load({.origin = entry, .dtype = table.dtype, .channels = 1}, 0, 0).floats[0];
      }
    }
  }
};

}  // namespace headrace::ops
