#pragma once

#include "ops/border.hpp"
#include "ops/kinds.hpp"

namespace headrace::ops {

/// Crops to a rectangle that may overhang the image, and fills the rest by the rule `border`.
struct Pad : WarpOp {
  static constexpr std::string_view name = "pad";
  static constexpr bool takes_uint16 = true;
  static constexpr bool takes_carried = true;
  Rect rect;
  Border border = Border::Constant;
  float fill[kMaxChannels] = {};

  void fields(auto&& visit) {
    visit("x", rect.x), visit("y", rect.y), visit("width", rect.width), visit("height", rect.height);
    visit("border", border), visit("fill", fill);
  }

  Format output(const Format& in) const {
    if (std::min(rect.x, rect.y) < -kMaxCoordinate || std::max(rect.x, rect.y) > kMaxCoordinate) {
      refuse("crop: the corner is ({}, {}), but must be within {} of the image", rect.x, rect.y,
             kMaxCoordinate);
    }
    if (border < Border::Constant || border > Border::Wrap) refuse("pad: unknown border");
    if (border != Border::Constant && is_empty(whole(in.size)))
      refuse("pad: an empty image has no edge to repeat");
    return in.with(Size{rect.width, rect.height});
  }

  Rect needs(Rect wanted, const Format& in) const {
    return inside(border, {wanted.x + rect.x, wanted.y + rect.y, wanted.width, wanted.height}, in.size);
  }

  Matrix matrix(const Format& /*in*/) const { return IndexMap{.x0 = -rect.x, .y0 = -rect.y}.matrix(); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    return load_anywhere(view, in, x + rect.x, y + rect.y, border, fill);
  }
};

}  // namespace headrace::ops
