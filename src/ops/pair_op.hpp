#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// A PointOp on two images of one size, number of channels and type.
struct PairOp : PointOp {
  static constexpr bool binary = true;
  static constexpr bool positional = true;

  static Format alike(std::string_view operation, const Format& a, const Format& b) {
    if (a.size != b.size || a.channels() != b.channels() || a.dtype != b.dtype || a.wide != b.wide) {
      refuse("{}: one image is {}x{} {} and the other {}x{} {}, but they must be alike", operation,
             a.size.width, a.size.height, a.description(), b.size.width, b.size.height, b.description());
    }
    return a;
  }

  static Rect needs_of_other(Rect wanted) { return wanted; }
};

}  // namespace headrace::ops
