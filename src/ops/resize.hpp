#pragma once

#include "ops/kinds.hpp"
#include "ops/taps.hpp"

namespace headrace::ops {

/// Scales `box` to `size`. As in Pillow, floats are summed in double, and each pass rounds its result.
struct Resize : ResampleOp {
  static constexpr std::string_view name = "resize";
  Size size;
  Resampling filter = Resampling::Bicubic;
  float box[4] = {};
  std::int32_t antialias = 1;
  std::int32_t vertical_first = 0;

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("filter", filter), visit("box", box);
    visit("antialias", antialias), visit("vertical_first", vertical_first);
  }

  Format output(const Format& in) const {
    if (filter < Resampling::Nearest || filter > Resampling::Hamming) {
      refuse("resize: the filter is {}, but must be a Resampling, 0 to 5", static_cast<int>(filter));
    }
    if (size.width < 1 || size.height < 1) {
      refuse("resize: the size is {}x{}, but each side must be at least 1", size.width, size.height);
    }
    const auto fits = [](float low, float high, int length) {
      return low >= 0 && low <= high && high <= static_cast<float>(length);
    };
    if (!fits(box[0], box[2], in.size.width) || !fits(box[1], box[3], in.size.height)) {
      refuse("resize: the box is ({}), but must lie inside the {}x{} image", listed(box), in.size.width,
             in.size.height);
    }
    return in.with(size);
  }

  bool changes(bool vertical, const Format& in) const {
    const int length = vertical ? in.size.height : in.size.width;
    return (vertical ? size.height : size.width) != length || box[vertical ? 1 : 0] != 0 ||
           box[vertical ? 3 : 2] != static_cast<float>(length);
  }

  Axis axis(bool vertical, const Format& in) const {
    const float start = box[vertical ? 1 : 0];
    const double scale = double{box[vertical ? 3 : 2] - start} / (vertical ? size.height : size.width);
    return {filter, vertical ? in.size.height : in.size.width, start, scale,
            antialias != 0 ? std::max(scale, 1.0) : 1};
  }

  /// The input of one pass.
  Rect pass_needs(bool vertical, Rect wanted, const Format& in) const {
    if (!changes(vertical, in)) return wanted;
    const Span run =
        axis(vertical, in).needs(vertical ? Span{wanted.y, wanted.height} : Span{wanted.x, wanted.width});
    return vertical ? Rect{wanted.x, run.first, wanted.width, run.count}
                    : Rect{run.first, wanted.y, run.count, wanted.height};
  }

  Rect needs(Rect wanted, const Format& in) const {
    return pass_needs(true, pass_needs(false, wanted, in), in);
  }

  Matrix matrix(const Format& /*in*/) const {
    const double x = size.width / double{box[2] - box[0]};
    const double y = size.height / double{box[3] - box[1]};
    return {x, 0, -box[0] * x, 0, y, -box[1] * y, 0, 0, 1};
  }
};

}  // namespace headrace::ops
