#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Crops to a rectangle inside the image. For a rectangle that overhangs it, see Pad.
struct Crop : ViewOp {
  static constexpr std::string_view name = "crop";
  Rect rect;

  void fields(auto&& visit) {
    visit("x", rect.x), visit("y", rect.y), visit("width", rect.width), visit("height", rect.height);
  }

  Format output(const Format& in) const {
    if (!lies_in(rect, in.size)) refuse("crop: the rectangle lies outside the image");
    return in.with(Size{rect.width, rect.height});
  }

  IndexMap map(const Format& /*in*/) const { return {.x0 = rect.x, .y0 = rect.y}; }
};

}  // namespace headrace::ops
