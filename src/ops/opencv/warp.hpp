// OpenCV's own warps. For those that it leaves to Intel's IPP, see ipp_warp.hpp.
#pragma once

#include "ops/opencv/sampler.hpp"

namespace headrace::ops::opencv {

/// `warpAffine` and `warpPerspective`, nearest or linear. An affine matrix ends in (0, 0, 0).
struct Warp : WarpOp {
  static constexpr std::string_view name = "opencv_warp";
  static constexpr bool lengthy = true;
  /// From the result's pixel indices to places in the input.
  double inverse[9] = {1, 0, 0, 0, 1, 0, 0, 0, 0};
  Size size;
  Sampler sampler;

  void fields(auto&& visit) {
    visit("inverse", inverse), visit("width", size.width), visit("height", size.height),
        sampler.fields(visit);
  }

  Format output(const Format& in) const {
    require_finite(name, inverse);
    return sampler.checked(name, in).with(size);
  }

  HR_SHARED bool divides() const { return inverse[6] != 0 || inverse[7] != 0 || inverse[8] != 0; }
  Matrix backwards() const { return completed(inverse, divides() ? 9 : 6); }
  Rect needs(Rect wanted, const Format& in) const { return sampler.needs(backwards(), wanted, in); }
  Matrix matrix(const Format& /*in*/) const { return Sampler::forwards(backwards()); }

  /// The two terms are rounded to 1024ths apart, and their sum to the sampler's grid with ties up.
  HR_SHARED Split fixed_affine(const double* m, int x, int y) const {
    const double sum = rint(m[0] * x * 1024) + rint((m[1] * y + m[2]) * 1024);
    return split(sampler.linear != 0 ? floor((sum + 16) / 32) / 32 : (sum + 512) / 1024);
  }

  /// OpenCV works in blocks of 1024 pixels, at most 16 high, and counts from the block's left edge.
  HR_SHARED Spot fixed_perspective(int x, int y) const {
    const int inner = x % (1024 / lesser(size.height, 16));
    const auto row = [&](const double* m) { return m[0] * (x - inner) + m[1] * y + m[2] + m[0] * inner; };
    const double grid = sampler.linear != 0 ? 32 : 1;
    const double divisor = row(inverse + 6);
    const double scale = divisor != 0 ? grid / divisor : 0;
    const double cell = sampler.linear != 0 ? 1.0 / 32 : 1;
    return {split(rint(row(inverse) * scale) * cell), split(rint(row(inverse + 3) * scale) * cell)};
  }

  /// The pixels that are left over from a row's vectors add their terms in another order.
  HR_SHARED Spot floating(int x, int y) const {
    const bool fused = sampler.precision == Precision::Fused;
    const bool left_over = x >= (size.width & (fused ? ~15 : ~7));
    const auto row = [&](const double* m) {
      const float down = static_cast<float>(m[1]) * static_cast<float>(y);
      const auto offset = static_cast<float>(m[2]);
      const float sum = multiply_add(fused, static_cast<float>(m[0]), static_cast<float>(x),
                                     left_over ? down : down + offset);
      return left_over ? sum + offset : sum;
    };
    const float divisor = divides() ? row(inverse + 6) : 1;
    return {sampler.snapped(row(inverse) / divisor), sampler.snapped(row(inverse + 3) / divisor)};
  }

  HR_SHARED Spot spot(int x, int y, const Format& /*in*/) const {
    if (sampler.precision != Precision::Fixed) return floating(x, y);
    if (divides()) return fixed_perspective(x, y);
    return {fixed_affine(inverse, x, y), fixed_affine(inverse + 3, x, y)};
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    return sampler.at(view, in, spot(x, y, in));
  }
};

/// `remap`. The other image holds each pixel's place in the input, as x and y in float32.
struct Remap : WarpOp {
  static constexpr std::string_view name = "opencv_remap";
  static constexpr bool lengthy = true;
  static constexpr bool binary = true;
  Sampler sampler;

  void fields(auto&& visit) { sampler.fields(visit); }

  Format output(const Format& in, const Format& map) const {
    if (map.dtype != DType::Float32 || map.channels() != 2)
      refuse("{}: the map must be pairs of float32", name);
    return sampler.checked(name, in).with(map.size);
  }

  static Rect needs(Rect /*wanted*/, const Format& in) { return whole(in.size); }
  static Rect needs_of_other(Rect wanted) { return wanted; }
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }

  HR_SHARED Pixel sample(const View& view, const Site& site) const {
    const Pixel place = load(site.other, site.x, site.y);
    return sampler.at(view, site.in, {sampler.snapped(place.floats[0]), sampler.snapped(place.floats[1])});
  }
};

}  // namespace headrace::ops::opencv
