// Reading an image between its pixels, as OpenCV's warps do. Pixel centres are at whole numbers.
#pragma once

#include "ops/border.hpp"
#include "ops/opencv/rounding.hpp"
#include "ops/projection.hpp"

namespace headrace::ops::opencv {

/// OpenCV 4 finds places in 32nds of a pixel. OpenCV 5 works in float32, fused where the processor has AVX2.
enum class Precision : std::uint8_t { Fixed = 0, Float = 1, Fused = 2 };

/// A place in the input. For nearest sampling only the indices count.
struct Spot {
  Split x, y;
  /// The columns are blended before the rows.
  bool down_first = false;
};

struct Sampler {
  float fill[kMaxChannels] = {};
  Border border = Border::Constant;
  std::uint8_t linear = 0;
  Precision precision = Precision::Fused;
  std::uint16_t padding = 0;

  void fields(auto&& visit) {
    visit("fill", fill), visit("border", border), visit("linear", linear), visit("precision", precision);
  }

  Format checked(std::string_view operation, const Format& in) const {
    require_up_to(operation, "border", border, Border::Wrap);
    require_up_to(operation, "precision", precision, Precision::Fused);
    return require_pixels(operation, linear != 0 ? require_bytes(operation, in) : in);
  }

  /// The pixels that it reads for `wanted`, where `backwards` takes pixel indices to places.
  Rect needs(const Matrix& backwards, Rect wanted, const Format& in) const {
    constexpr Matrix kCentreToIndex = {1, 0, -0.5, 0, 1, -0.5, 0, 0, 1};
    return inside(border, projected_reach(product(backwards, kCentreToIndex), wanted, 2, 1e-6), in.size);
  }

  /// How a warp moves coordinates, whose pixel centres are at .5.
  static Matrix forwards(const Matrix& backwards) {
    const auto shift = [](double by) { return Matrix{1, 0, by, 0, 1, by, 0, 0, 1}; };
    return product(shift(0.5), product(inverted(backwards), shift(-0.5)));
  }

  /// A coordinate in float32, on the grid that this sampler uses.
  HR_SHARED Split snapped(float coordinate) const {
    if (linear == 0) return split(rintf(coordinate));
    return split(precision == Precision::Fixed ? rintf(coordinate * 32) / 32 : coordinate);
  }

  /// Blends a with b and c with d by `first`, and then the two results by `second`. In 32nds that is exact.
  HR_SHARED static std::uint32_t blend(Precision precision, std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                       std::uint32_t d, float first, float second) {
    const auto between = [precision](float from, float to, float fraction) {
      return multiply_add(precision == Precision::Fused, fraction, to - from, from);
    };
    const float ties_up = precision == Precision::Fixed ? 0x1p-11F : 0;
    std::uint32_t bytes = 0;
    HR_UNROLL
    for (int k = 0; k < kMaxChannels; ++k) {
      const float level = between(between(level_of(a, k), level_of(b, k), first),
                                  between(level_of(c, k), level_of(d, k), first), second);
      bytes |= static_cast<std::uint32_t>(nearest(level + ties_up)) << (8 * k);
    }
    return bytes;
  }

  HR_SHARED Pixel at(const View& view, const Format& in, const Spot& spot) const {
    if (linear == 0) return load_anywhere(view, in, spot.x.index, spot.y.index, border, fill);
    // The taps are a queue, so that one copy of the rules for borders serves all four.
    std::uint32_t a = 0, b = 0, c = 0, d = 0;
    HR_NO_UNROLL
    for (int tap = 0; tap < 4; ++tap) {
      const int x = spot.x.index + (spot.down_first ? tap / 2 : tap % 2);
      const int y = spot.y.index + (spot.down_first ? tap % 2 : tap / 2);
      a = b, b = c, c = d, d = load_anywhere(view, in, x, y, border, fill).bytes;
    }
    return {blend(precision, a, b, c, d, spot.down_first ? spot.y.fraction : spot.x.fraction,
                  spot.down_first ? spot.x.fraction : spot.y.fraction)};
  }
};

}  // namespace headrace::ops::opencv
