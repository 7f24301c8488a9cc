#pragma once

#include "ops/pair_op.hpp"

namespace headrace::ops {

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

}  // namespace headrace::ops
