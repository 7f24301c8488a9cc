#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Takes `rect` from the other image, whose corner lies at (left, top).
struct Paste : PointOp {
  static constexpr std::string_view name = "paste";
  static constexpr bool takes_uint16 = true;
  static constexpr bool takes_carried = true;
  static constexpr bool binary = true;
  static constexpr bool positional = true;
  Rect rect;
  std::int32_t left = 0, top = 0;
  /// The other image's channel that weighs it, from 0 to 255, as the mask of Pillow's paste does; or -1.
  std::int32_t mask = -1;
  /// With a mask, channel c stays as it is if bit c is set.
  std::int32_t kept = 0;

  void fields(auto&& visit) {
    visit("x", rect.x), visit("y", rect.y), visit("width", rect.width), visit("height", rect.height);
    visit("left", left), visit("top", top), visit("mask", mask), visit("kept", kept);
  }

  Format output(const Format& in, const Format& other) const {
    if (!lies_in(rect, in.size) || std::min(left, top) < -kMaxCoordinate ||
        std::max(left, top) > kMaxCoordinate || !lies_in(in_other(rect), other.size)) {
      refuse("paste: the rectangle lies outside one of the images");
    }
    if (mask < -1 || mask >= other.channels()) refuse("paste: there is no channel {} to be the mask", mask);
    if (other.dtype != in.dtype || other.wide != in.wide || other.channels() < in.channels())
      refuse("paste: the pasted image must have the type and the channels of the one below");
    if (mask >= 0 && in.wide) refuse("paste: 16-bit integers take no mask");
    return in;
  }

  /// What the paste hides is not needed, if the rest is a rectangle.
  Rect needs(Rect wanted, const Format& /*in*/) const {
    const Rect hidden = mask < 0 ? intersection(wanted, rect) : Rect{};
    const auto trim = [](int& first, int& count, int hidden_first, int hidden_count) {
      if (hidden_first != first && hidden_first + hidden_count != first + count) return;
      first += hidden_first == first ? hidden_count : 0;
      count -= hidden_count;
    };
    if (hidden.width == wanted.width) {
      trim(wanted.y, wanted.height, hidden.y, hidden.height);
    } else if (hidden.height == wanted.height) {
      trim(wanted.x, wanted.width, hidden.x, hidden.width);
    }
    return is_empty(wanted) ? Rect{} : wanted;
  }

  Rect needs_of_other(Rect wanted) const {
    const Rect shown = intersection(wanted, rect);
    return is_empty(shown) ? Rect{} : in_other(shown);
  }

  Rect in_other(Rect part) const { return {part.x - left, part.y - top, part.width, part.height}; }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    if (!contains(rect, site.x, site.y)) return;
    const Pixel other = load(site.other, site.x - left, site.y - top);
    if (mask < 0) {
      pixel = other;
    } else if (site.in.is_float()) {
      blend_floats(pixel, other, site.in.dtype);
    } else {
      blend_bytes(pixel, other);
    }
  }

  HR_SHARED void blend_bytes(Pixel& pixel, const Pixel& other) const {
    std::uint32_t bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const int weight = (kept >> c & 1) != 0 ? 0 : byte_of(other.bytes, mask);
      const int sum = byte_of(pixel.bytes, c) * (255 - weight) + byte_of(other.bytes, c) * weight + 128;
      bytes |= static_cast<std::uint32_t>((sum + (sum >> 8)) >> 8) << (8 * c);
    }
    pixel.bytes = bytes;
  }

  /// Weights of 0 and 255 pick one image exactly, even where the other is not finite.
  HR_SHARED void blend_floats(Pixel& pixel, const Pixel& other, DType dtype) const {
    float weight = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) weight = c == mask ? other.floats[c] : weight;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      if (weight == 0 || (kept >> c & 1) != 0) continue;
      const float sum = pixel.floats[c] * (255 - weight) + other.floats[c] * weight;
      pixel.floats[c] = weight == 255 ? other.floats[c] : rounded_to(dtype, sum / 255);
    }
  }
};

}  // namespace headrace::ops
