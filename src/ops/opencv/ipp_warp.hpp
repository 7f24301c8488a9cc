// `warpAffine` where OpenCV leaves it to Intel's IPP. That is closed, so these rules come from its results.
#pragma once

#include "ops/opencv/sampler.hpp"
#include "ops/pillow/repeated_sum.hpp"

namespace headrace::ops::opencv {

/// A linear warp that only scales and shifts: pixel i of an axis lies at (i - origin) step.
struct IppScale : WarpOp {
  static constexpr std::string_view name = "ipp_scale";
  static constexpr bool lengthy = true;
  double origin[2] = {};
  double step[2] = {1, 1};
  Size size;
  Sampler sampler;

  void fields(auto&& visit) {
    visit("origin", origin), visit("step", step), visit("width", size.width), visit("height", size.height);
    sampler.fields(visit);
  }

  Format output(const Format& in) const {
    require_finite(name, origin), require_finite(name, step);
    return sampler.checked(name, in).with(size);
  }

  Matrix backwards() const {
    return {step[0], 0, -origin[0] * step[0], 0, step[1], -origin[1] * step[1], 0, 0, 1};
  }
  Rect needs(Rect wanted, const Format& in) const { return sampler.needs(backwards(), wanted, in); }
  Matrix matrix(const Format& /*in*/) const { return Sampler::forwards(backwards()); }

  HR_SHARED Spot spot(int x, int y, const Format& in) const {
    const Split across = split((x - origin[0]) * step[0]);
    const Split down = split((y - origin[1]) * step[1]);
    const auto is_inner = [](Split at, int length) { return at.index >= 0 && at.index < length - 1; };
    return {across, down, is_inner(down, in.size.height) && !is_inner(across, in.size.width)};
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    return sampler.at(view, in, spot(x, y, in));
  }
};

/// Any other affine warp. IPP finds places in double, by adding steps from row to row and along each row.
/// Between the outermost pixels' centres it rounds them to float32.
struct IppAffine : WarpOp {
  /// The most by which those sums may stray from the true place.
  static constexpr double kDrift = 0x1p-27;

  static constexpr std::string_view name = "ipp_affine";
  static constexpr bool lengthy = true;
  double inverse[6] = {1, 0, 0, 0, 1, 0};
  Size size;
  Sampler sampler;
  /// The sums start at the first row that shows the input, and again in each thread's stripe of rows.
  std::int32_t first_row = 0;
  std::int32_t stripes = 1;

  void fields(auto&& visit) {
    visit("inverse", inverse), visit("width", size.width), visit("height", size.height),
        sampler.fields(visit);
    visit("first_row", first_row), visit("stripes", stripes);
  }

  Format output(const Format& in) const {
    require_finite(name, inverse);
    if (stripes < 1 || stripes > size.height)
      refuse("{}: {} rows cannot make {} stripes", name, size.height, stripes);
    return sampler.checked(name, in).with(size);
  }

  Rect needs(Rect wanted, const Format& in) const { return sampler.needs(completed(inverse, 6), wanted, in); }
  Matrix matrix(const Format& /*in*/) const { return Sampler::forwards(completed(inverse, 6)); }

  HR_SHARED double place(int axis, int x, int y) const {
    const double* m = inverse + 3 * axis;
    return m[0] * x + (m[1] * y + m[2]);
  }

  /// The columns of row `y` whose places lie from `margin` before the first pixel's centre to `margin` past
  /// the last one's.
  HR_SHARED Rect columns_within(double margin, int y, Size in) const {
    double low = 0;
    double high = size.width - 1;
    HR_NO_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      const double step = inverse[3 * axis];
      const double to_first = -margin - place(axis, 0, y);
      const double to_last = (axis == 0 ? in.width : in.height) - 1 + margin - place(axis, 0, y);
      if (step == 0 && (to_first > 0 || to_last < 0)) return {};
      if (step == 0) continue;
      low = greater(low, (step > 0 ? to_first : to_last) / step);
      high = lesser(high, (step > 0 ? to_last : to_first) / step);
    }
    return from_edges(-split(-low).index, y, split(high).index + 1, y + 1);
  }

  /// place() with every rounding error of IPP's sums. Along a row's inner pixels it keeps 4 or 8 lanes. With
  /// 8, it makes those of the pixels that are left over from the first two. Each edge has a sum of its own.
  HR_SHARED double summed_place(int axis, int x, int y, const Format& in, bool on_edge) const {
    const double* m = inverse + 3 * axis;
    const std::int64_t stripe = (std::int64_t{y + 1} * stripes - 1 - stripes / 2) / size.height;
    const int top = clamped(first_row, static_cast<int>((stripe * size.height + stripes / 2) / stripes), y);
    const Rect run = columns_within(0, y, in.size);
    const int lanes = on_edge ? 1 : sampler.linear != 0 && in.channels() > 1 ? 4 : 8;
    int i = clamped(x - run.x, 0, greater(run.width - 1, 0));
    if (on_edge)
      i = greater(x - (run.width > 0 && x >= right(run) ? right(run) : columns_within(1, y, in.size).x), 0);
    const bool left_over = lanes == 8 && i / 8 == run.width / 8 && (run.width % 8 < 4 || i % 8 >= 4);
    const int late = left_over ? i & 6 : 0;
    const int early = i % lanes - late;
    const double row = repeated_sum(fma(m[1], static_cast<double>(top), m[2]), m[1], y - top);
    double sum = fma(m[0], static_cast<double>(x - i + early % 2), row);
    sum = repeated_sum(sum + (early & 2) * m[0] + (early & 4) * m[0], lanes * m[0], i / lanes);
    return sum + (late & 4) * m[0] + (late & 2) * m[0];
  }

  /// Whether a place is at most `margin` outside the outermost pixels' centres.
  HR_SHARED static bool is_within(double margin, double across, double down, Size in) {
    return across >= -margin && across <= in.width - 1 + margin && down >= -margin &&
           down <= in.height - 1 + margin;
  }

  /// IPP blends down first, except in a block of four pixels of one channel that is left over from its lanes.
  HR_SHARED bool blends_down_first(int x, int y, const Format& in) const {
    if (sampler.linear == 0 || in.channels() > 1) return true;
    if (x + 7 < size.width && is_within(0, place(0, x + 7, y), place(1, x + 7, y), in.size)) return true;
    const Rect run = columns_within(0, y, in.size);
    return run.width % 8 < 4 || (x - run.x) / 4 != run.width / 8 * 2;
  }

  HR_SHARED double rounded(double coordinate) const {
    return sampler.linear != 0 ? static_cast<float>(coordinate) : floor(coordinate + 0.5);
  }

  /// The sums are slow, and only matter next to a tie. On an edge only the fraction is rounded, so ties are
  /// far closer together, and it pays to know how far this pixel's sums can stray.
  HR_SHARED bool is_near_tie(double at, int axis, int x, int y, bool on_edge) const {
    if (!on_edge) return rounded(at - kDrift) != rounded(at + kDrift);
    const double* m = inverse + 3 * axis;
    const double drift = (fabs(m[0]) * x + fabs(m[1]) * y + fabs(m[2])) * (x + y + 8) * 0x1p-53;
    return split(at - drift).fraction != split(at + drift).fraction;
  }

  HR_SHARED Spot spot(int x, int y, const Format& in) const {
    double across = place(0, x, y);
    double down = place(1, x, y);
    const bool on_edge = !is_within(0, across, down, in.size);
    if (on_edge) {
      // Both of the image's edges belong to it.
      const auto pixel = [&](double at, int length) { return split(at == length - 0.5 ? at : at + 0.5); };
      if (sampler.linear == 0) return {pixel(across, in.size.width), pixel(down, in.size.height)};
      if (!is_within(1, across, down, in.size)) return {split(across), split(down), true};
    }
    HR_NO_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      double at = axis == 0 ? across : down;
      if (is_near_tie(at, axis, x, y, on_edge))
        at = clamped(summed_place(axis, x, y, in, on_edge), at - kDrift, at + kDrift);
      at = on_edge ? at : rounded(at);
      across = axis == 0 ? at : across;
      down = axis == 0 ? down : at;
    }
    if (on_edge) return {split(across), split(down), true};
    // A place that rounds up to the last pixel still blends that with the one before.
    const auto within = [&](double at, int length) {
      return sampler.linear != 0 && at == length - 1 ? Split{length - 2, 1} : split(at);
    };
    return {within(across, in.size.width), within(down, in.size.height), blends_down_first(x, y, in)};
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    return sampler.at(view, in, spot(x, y, in));
  }
};

}  // namespace headrace::ops::opencv
