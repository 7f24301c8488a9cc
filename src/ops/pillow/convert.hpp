#pragma once

#include "ops/kinds.hpp"

namespace headrace {

/// Pillow's luma of an RGB word.
HR_SHARED std::uint32_t grey_of(std::uint32_t rgb) {
  return static_cast<std::uint32_t>(19595 * byte_of(rgb, 0) + 38470 * byte_of(rgb, 1) +
                                    7471 * byte_of(rgb, 2) + 32768) >>
         16;
}

/// a b / 255, rounded.
HR_SHARED std::uint32_t scale_byte(int a, int b) {
  const int product = a * b + 128;
  return static_cast<std::uint32_t>(product + (product >> 8)) >> 8;
}

namespace ops {

/// Pillow's conversions between modes that have no palette and need no dithering.
struct Convert : PointOp {
  static constexpr std::string_view name = "convert";
  static constexpr bool takes_uint16 = true;
  Mode mode = Mode::RGB;

  void fields(auto&& visit) { visit("mode", mode); }

  static bool knows(const Format& in, Mode to) {
    if (in.mode == Mode::I16) return to == Mode::L || to == Mode::RGB;
    // A tensor of one or three channels counts as grey or RGB. Others have no meaning.
    const bool has_colours = in.mode == Mode::None ? in.channels() % 2 == 1 : in.mode != Mode::P;
    return in.dtype == DType::UInt8 && has_colours && to >= Mode::L && to <= Mode::CMYK;
  }

  Format output(const Format& in) const {
    if (!knows(in, mode)) {
      refuse(
          "convert: cannot go from {} to {}; uint8 images without a palette go to L, LA, RGB, RGBA or "
          "CMYK",
          in.description(), name_of(mode));
    }
    return in.with(DType::UInt8).with(mode);
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    if (in.wide) pixel.bytes = truncated_to_byte(pixel.floats[0]);
    const std::uint32_t rgba = to_rgba(pixel.bytes, in.channels() == 3 ? Mode::RGB : in.mode);
    if (mode == Mode::CMYK) {
      pixel.bytes = in.channels() < 3 ? ~rgba << 24 : ~rgba & 0xFFFFFF;
    } else {
      pixel.bytes = mode == Mode::L || mode == Mode::LA ? grey_of(rgba) | (rgba >> 24) << 8 : rgba;
    }
  }

  HR_SHARED static std::uint32_t to_rgba(std::uint32_t bytes, Mode from) {
    constexpr std::uint32_t kOpaque = 0xFF000000;
    switch (from) {
      case Mode::RGBA: return bytes;
      case Mode::RGB: return bytes | kOpaque;
      case Mode::LA: return (bytes & 255) * 0x010101 | (bytes >> 8) << 24;
      case Mode::CMYK: {
        const int light = 255 - byte_of(bytes, 3);
        const auto ink = [&](int c) {
          return static_cast<std::uint32_t>(light) - scale_byte(byte_of(bytes, c), light);
        };
        return pack_bytes(ink(0), ink(1), ink(2), 255);
      }
      default: return (bytes & 255) * 0x010101 | kOpaque;
    }
  }
};

}  // namespace ops
}  // namespace headrace
