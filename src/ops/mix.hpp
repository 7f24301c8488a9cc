// Operations on two images of one size, mode and type.
#pragma once

#include "ops/enhance.hpp"

namespace headrace::ops {

struct PairOp : PointOp {
  static constexpr bool binary = true;
  static constexpr bool positional = true;

  static Format alike(std::string_view operation, const Format& a, const Format& b) {
    if (a.size != b.size || a.channels() != b.channels() || a.dtype != b.dtype) {
      refuse("{}: one image is {}x{} {} {} and the other {}x{} {} {}, but they must be alike", operation,
             a.size.width, a.size.height, name_of(a.dtype), name_of(a.mode), b.size.width, b.size.height,
             name_of(b.dtype), name_of(b.mode));
    }
    return a;
  }

  static Rect needs_of_other(Rect wanted) { return wanted; }
};

/// MixUp: the sum of two weighted float images, rounded after each step as torch does.
struct Mix : PairOp {
  static constexpr std::string_view name = "mix";
  float weight = 1;
  float other_weight = 0;

  void fields(auto&& visit) { visit("weight", weight), visit("other_weight", other_weight); }

  static Format output(const Format& in, const Format& other) {
    if (!in.real())
      refuse("MixUp: the images are {}, but must be of a float type; put ToTensor or ToDtype first",
             name_of(in.dtype));
    return alike("MixUp", in, other);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    const Pixel other = load(site.other, site.x, site.y);
    const DType dtype = site.in.dtype;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      pixel.real[c] = rounded_to(
          dtype, rounded_to(dtype, other.real[c] * other_weight) + rounded_to(dtype, pixel.real[c] * weight));
    }
  }
};

/// CutMix: a rectangle of the other image.
struct Paste : PairOp {
  static constexpr std::string_view name = "paste";
  Rect rect;

  void fields(auto&& visit) {
    visit("x", rect.x), visit("y", rect.y), visit("width", rect.width), visit("height", rect.height);
  }

  Format output(const Format& in, const Format& other) const {
    if (!lies_in(rect, in.size)) refuse("CutMix: the rectangle lies outside the image");
    return alike("CutMix", in, other);
  }

  Rect needs_of_other(Rect wanted) const { return intersection(wanted, rect); }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    if (contains(rect, site.x, site.y)) pixel = load(site.other, site.x, site.y);
  }
};

/// Pillow's Image.blend: from this image at 0 to the other at 1.
struct Blend : PairOp {
  static constexpr std::string_view name = "blend";
  float alpha = 0;

  void fields(auto&& visit) { visit("alpha", alpha); }

  static Format output(const Format& in, const Format& other) {
    if (in.dtype != DType::UInt8 || in.mode > Mode::CMYK)
      refuse("blend: the images must be uint8 without a palette");
    return alike(name, in, other);
  }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    pixel.bytes = blend_bytes(pixel.bytes, load(site.other, site.x, site.y).bytes, alpha, kMaxChannels);
  }
};

}  // namespace headrace::ops
