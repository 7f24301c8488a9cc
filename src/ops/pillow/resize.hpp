#pragma once

#include <numeric>

#include "ops/kinds.hpp"
#include "ops/pillow/taps.hpp"

namespace headrace::ops {

/// Scales `box` to `size`. As in Pillow, floats are summed in double, and each pass rounds its result.
struct Resize : ResampleOp {
  static constexpr std::string_view name = "resize";
  static constexpr bool takes_uint16 = true;
  Size size;
  Resampling filter = Resampling::Bicubic;
  float box[4] = {};
  /// Without antialiasing this is torch's bilinear resize of bytes, which has two taps at any scale.
  std::int32_t antialias = 1;
  std::int32_t vertical_first = 0;
  /// If set, the weights across and down are rounded to so many bits after the point, as in torch.
  std::int32_t weight_bits[2] = {};

  /// The resize of a whole image, across first.
  static Resize between(Size from, Size to, Resampling filter) {
    return {{}, to, filter, {0, 0, static_cast<float>(from.width), static_cast<float>(from.height)}};
  }

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("filter", filter), visit("box", box);
    visit("antialias", antialias), visit("vertical_first", vertical_first), visit("weight_bits", weight_bits);
  }

  Format output(const Format& in) const {
    if (filter < Resampling::Nearest || filter > Resampling::Hamming) {
      refuse("resize: the filter is {}, but must be a Resampling, 0 to 5", static_cast<int>(filter));
    }
    check_resize(size);
    for (const int bits : weight_bits) {
      if (bits != 0 && (bits < 8 || bits > kWeightBits))
        refuse("resize: the weights have {} bits, but must have 8 to {}", bits, kWeightBits);
    }
    if (in.wide && antialias == 0) refuse("resize: the image is {}, so it must antialias", in.description());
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

  /// torch's weights are int16, with as many bits after the point as the largest leaves room for. That is
  /// 14 if any rounds to 1: at an edge when enlarging, or where an output's centre meets an input's.
  static int torch_weight_bits(int from, int to) {
    const int common = std::gcd(from, to);
    const bool centres_meet = (from / common % 2 == 1 && to / common % 2 == 1) || to / common >= 1 << 15;
    return to > from || centres_meet ? 14 : 15;
  }

  Axis axis(bool vertical, const Format& in) const {
    const int from = vertical ? in.size.height : in.size.width;
    const int to = vertical ? size.height : size.width;
    const float start = box[vertical ? 1 : 0];
    const double scale = double{box[vertical ? 3 : 2] - start} / to;
    if (antialias == 0)
      return {filter, from, start, scale, 1, in.is_float() ? 0 : torch_weight_bits(from, to)};
    return {filter, from, start, scale, std::max(scale, 1.0), weight_bits[vertical ? 1 : 0]};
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
