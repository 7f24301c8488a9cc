#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// A flip or a quarter turn.
struct Reorient : ViewOp {
  static constexpr std::string_view name = "transpose";
  Transpose method = Transpose::FlipLeftRight;

  void fields(auto&& visit) { visit("method", method); }

  Format output(const Format& in) const {
    return map(in).xx == 0 ? in.with(Size{in.size.height, in.size.width}) : in;
  }

  IndexMap map(const Format& in) const {
    const int last_x = in.size.width - 1;
    const int last_y = in.size.height - 1;
    switch (method) {
      case Transpose::FlipLeftRight: return {-1, 0, last_x, 0, 1, 0};
      case Transpose::FlipTopBottom: return {1, 0, 0, 0, -1, last_y};
      case Transpose::Rotate90: return {0, -1, last_x, 1, 0, 0};
      case Transpose::Rotate180: return {-1, 0, last_x, 0, -1, last_y};
      case Transpose::Rotate270: return {0, 1, 0, -1, 0, last_y};
      case Transpose::Transpose: return {0, 1, 0, 1, 0, 0};
      case Transpose::Transverse: return {0, -1, last_x, -1, 0, last_y};
    }
    refuse("transpose: the method is {}, but must be a Transpose, 0 to 6", static_cast<int>(method));
  }
};

/// Changes no pixel. From here on the image's EXIF orientation is `tag`, whatever its file says.
struct Orientation : ViewOp {
  static constexpr std::string_view name = "orientation";
  std::int32_t tag = 1;

  void fields(auto&& visit) { visit("tag", tag); }
  static Format output(const Format& in) { return in; }
  static IndexMap map(const Format& /*in*/) { return {}; }
};

}  // namespace headrace::ops
