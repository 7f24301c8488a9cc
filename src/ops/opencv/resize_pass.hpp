#pragma once

#include "ops/opencv/resize.hpp"

namespace headrace::ops::opencv {

/// One axis of OpenCV's wider resizes. The pass across takes bytes and gives sums in float32, which the pass
/// down rounds to bytes. Cubic and Lanczos weigh in 2048ths.
struct ResizePass : WarpOp {
  /// Sum only adds up `step` pixels, for INTER_AREA by a whole ratio.
  enum class Filter : std::int32_t { Area = 0, Sum = 1, Cubic = 2, Lanczos = 3 };

  struct Taps {
    int first;
    int count;
    /// For Area, the weights of the first pixel, the middle ones and the last. Else the fraction of a pixel,
    /// and for Lanczos what makes its weights add up to 1.
    float a = 1, b = 1, c = 1;
  };

  static constexpr std::string_view name = "opencv_resize_pass";
  static constexpr bool lengthy = true;
  /// Input pixels for each output pixel.
  double step = 1;
  std::int32_t vertical = 0;
  std::int32_t length = 0;
  Filter filter = Filter::Area;
  /// OpenCV's vectors take this many bytes of a row. They sum Cubic in float32, and leave the rest to
  /// integers.
  std::int32_t lanes = 8;

  void fields(auto&& visit) {
    visit("step", step), visit("vertical", vertical), visit("length", length), visit("filter", filter);
    visit("lanes", lanes);
  }

  Format output(const Format& in) const {
    require_up_to(name, "filter", filter, Filter::Lanczos);
    require_steps(name, {step, static_cast<double>(lanes)});
    if (require_pixels(name, in).dtype != (vertical != 0 ? DType::Float32 : DType::UInt8))
      refuse("{}: the pass across takes uint8, and the pass down float32", name);
    const Size size = vertical != 0 ? Size{in.size.width, length} : Size{length, in.size.height};
    check_resize(size);
    return in.with(size).with(vertical != 0 && filter != Filter::Sum ? DType::UInt8 : DType::Float32);
  }

  /// The pixels that output `i` covers, without slivers.
  HR_SHARED Taps covered(int i, int pixels) const {
    constexpr double kSliver = 1e-3;
    const double start = within_reach(i * step);
    const double end = start + step;
    const double width = lesser(step, pixels - start);
    const int last_edge = lesser(split(end).index, pixels - 1);
    const int first_edge = lesser(-split(-start).index, last_edge);
    const bool before = first_edge - start > kSliver;
    const bool after = end - last_edge > kSliver;
    const int count = last_edge - first_edge + (before ? 1 : 0) + (after ? 1 : 0);
    const auto middle = static_cast<float>(1 / width);
    const float last =
        after ? static_cast<float>(lesser(lesser(end - last_edge, 1.0), width) / width) : middle;
    const float first = before       ? static_cast<float>((first_edge - start) / width)
                        : count == 1 ? last
                                     : middle;
    return {first_edge - (before ? 1 : 0), count, first, middle, last};
  }

  /// Lanczos' weight of tap `k` of 8, before the weights are scaled. The sine is a series, since sin() is
  /// large on a GPU.
  HR_SHARED static float lanczos(float fraction, int k) {
    constexpr double kEighthTurn = 0.78539816339744830962;
    const float shifted = fraction + 3;
    const double distance = shifted - static_cast<float>(k);
    if (fabs(distance) < 1e-6F) return 1e30F;
    const double angle = distance * kEighthTurn;
    double series = 1;
    HR_UNROLL
    for (int n = 26; n > 0; n -= 2) series = 1 - series * angle * angle * (1.0 / (n * (n + 1)));
    return static_cast<float>((k % 2 == 0 ? -series : series) / angle);
  }

  HR_SHARED static float cubic(float fraction, int k) {
    constexpr float kA = -0.75F;
    const auto near = [](float t) { return ((kA + 2) * t - (kA + 3)) * t * t + 1; };
    const float t = fraction + 1;
    const float first = ((kA * t - 5 * kA) * t + 8 * kA) * t - 4 * kA;
    const float second = near(fraction);
    const float third = near(1 - fraction);
    return k == 0 ? first : k == 1 ? second : k == 2 ? third : 1 - first - second - third;
  }

  HR_SHARED Taps taps(int i, const Format& in) const {
    if (filter == Filter::Area) return covered(i, vertical != 0 ? in.size.height : in.size.width);
    if (filter == Filter::Sum) return {split(i * step).index, static_cast<int>(step)};
    const Split at = split(static_cast<float>((i + 0.5) * step - 0.5));
    if (filter == Filter::Cubic) return {at.index - 1, 4, at.fraction};
    float total = 0;
    HR_NO_UNROLL
    for (int k = 0; k < 8; ++k) total += lanczos(at.fraction, k);
    return {at.index - 3, 8, at.fraction, 1 / total};
  }

  HR_SHARED float weight(const Taps& taps, int k) const {
    if (filter < Filter::Cubic) return k == 0 ? taps.a : k == taps.count - 1 ? taps.c : taps.b;
    return static_cast<float>(
        nearest(2048 * (filter == Filter::Cubic ? cubic(taps.a, k) : lanczos(taps.a, k) * taps.b)));
  }

  Rect needs(Rect wanted, const Format& in) const {
    const int last = (vertical != 0 ? in.size.height : in.size.width) - 1;
    const Taps end = taps((vertical != 0 ? bottom(wanted) : right(wanted)) - 1, in);
    // Dropping a sliver moves an end by one pixel.
    const int low = clamped(taps(vertical != 0 ? wanted.y : wanted.x, in).first - 1, 0, last);
    const int high = clamped(end.first + end.count, 0, last);
    (vertical != 0 ? wanted.y : wanted.x) = low;
    (vertical != 0 ? wanted.height : wanted.width) = high - low + 1;
    return wanted;
  }

  Matrix matrix(const Format& /*in*/) const {
    return {vertical != 0 ? 1 : 1 / step, 0, 0, 0, vertical != 0 ? 1 / step : 1, 0, 0, 0, 1};
  }

  /// The order in which taps are summed.
  HR_SHARED int nth_tap(int n, const Taps& taps) const {
    return filter == Filter::Cubic ? taps.count - 1 - n : n;
  }

  /// The pass down also sums in integers, which wrap as OpenCV's do.
  HR_SHARED static std::uint32_t whole_product(float value, float weight) {
    return static_cast<std::uint32_t>(nearest(value)) * static_cast<std::uint32_t>(nearest(weight));
  }

  /// How many of a row's first bytes take the sum in float32.
  HR_SHARED int in_floats(const Format& in) const {
    return filter == Filter::Lanczos ? 0
           : filter == Filter::Cubic ? in.size.width * in.channels() / lanes * lanes
                                     : INT32_MAX;
  }

  HR_SHARED float scale() const { return filter == Filter::Cubic ? 0x1p-22F : 1; }
  HR_SHARED static std::uint32_t level_from(float sum, float scale) { return nearest_byte(sum * scale); }
  HR_SHARED static std::uint32_t level_from_whole(std::uint32_t sum) {
    return clamp_to_byte(static_cast<int>(sum + (1U << 21)) >> 22);
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const Taps own = taps(vertical != 0 ? y : x, in);
    const int last = (vertical != 0 ? in.size.height : in.size.width) - 1;
    Pixel sum;
    std::uint32_t whole_sum[kMaxChannels] = {};
    HR_NO_UNROLL
    for (int n = 0; n < own.count; ++n) {
      const int k = nth_tap(n, own);
      const int i = clamped(own.first + k, 0, last);
      const Pixel tap = load(view, vertical != 0 ? x : i, vertical != 0 ? i : y);
      const float share = weight(own, k);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) {
        sum.floats[c] += channel_value(tap, in, c) * share;
        whole_sum[c] += whole_product(tap.floats[c], share);
      }
    }
    const int floats_left = in_floats(in) - x * in.channels();
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c)
      sum.bytes |= (c < floats_left ? level_from(sum.floats[c], scale()) : level_from_whole(whole_sum[c]))
                   << (8 * c);
    return sum;
  }
};

}  // namespace headrace::ops::opencv
