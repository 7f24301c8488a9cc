#pragma once

#include "ops/projection.hpp"

namespace headrace::ops {

/// A pixel of floats, and the share of it that came from inside the image.
struct Covered {
  float values[kMaxChannels] = {};
  float share = 0;
};

/// torch's grid_sample with zeros around the image. Here pixel centres are whole numbers.
HR_SHARED Covered sample_like_torch(const View& view, const Format& in, float x, float y, bool bilinear) {
  Covered sum;
  if (!(fabsf(x) + fabsf(y) < 2.0F * kMaxCoordinate)) return sum;
  const float left = bilinear ? floorf(x) : rintf(x);
  const float top = bilinear ? floorf(y) : rintf(y);
  const float across = bilinear ? x - left : 0;
  const float down = bilinear ? y - top : 0;
  HR_NO_UNROLL
  for (int tap = 0; tap < (bilinear ? 4 : 1); ++tap) {
    const int column = static_cast<int>(left) + tap % 2;
    const int row = static_cast<int>(top) + tap / 2;
    if (!contains(whole(in.size), column, row)) continue;
    const float weight = (tap / 2 == 0 ? 1 - down : down) * (tap % 2 == 0 ? 1 - across : across);
    const Pixel pixel = load(view, column, row);
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float value = channel_value(pixel, in, c);
      sum.values[c] = bilinear ? fmaf(value, weight, sum.values[c]) : value;
    }
    sum.share += weight;
  }
  return sum;
}

/// What torchvision does around grid_sample: it fills what the image does not cover, and rounds bytes.
struct GridSampling {
  /// The two APIs blend an edge with the fill by different formulas.
  enum class Filled : std::int32_t { No = 0, AsInV2 = 1, AsInV1 = 2 };
  std::int32_t bilinear = 0;
  Filled filled = Filled::No;
  float fill[kMaxChannels] = {};

  void fields(auto&& visit) { visit("bilinear", bilinear), visit("filled", filled), visit("fill", fill); }

  /// The pixel at a place of the grid, which spans the image from -1 to 1.
  HR_SHARED Pixel at(const View& view, const Format& in, float across, float down) const {
    const auto coordinate = [](float grid, int length) {
      return fmaf(grid + 1, 0.5F * static_cast<float>(length), -0.5F);
    };
    Covered sum = sample_like_torch(view, in, coordinate(across, in.size.width),
                                    coordinate(down, in.size.height), bilinear != 0);
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      float& value = sum.values[c];
      if (filled == Filled::AsInV2 && bilinear != 0) value = (value - fill[c]) * sum.share + fill[c];
      if (filled == Filled::AsInV1 && bilinear != 0) value = value * sum.share + (1 - sum.share) * fill[c];
      if (filled != Filled::No && sum.share == 0) value = fill[c];
      if (!in.is_float()) value = rintf(value);
    }
    return pixel_of(sum.values, in);
  }
};

/// Samples at the places that the other image holds, as x and y.
struct GridSample : WarpOp {
  static constexpr std::string_view name = "grid_sample";
  static constexpr bool lengthy = true;
  static constexpr bool binary = true;
  GridSampling sampling;

  void fields(auto&& visit) { sampling.fields(visit); }

  static Format output(const Format& in, const Format& grid) {
    if (grid.dtype != DType::Float32 || grid.channels() != 2)
      refuse("grid_sample: the grid is {}, but must have 2 channels of float32", grid.description());
    return in.with(grid.size);
  }

  static Rect needs(Rect /*wanted*/, const Format& in) { return whole(in.size); }
  static Rect needs_of_other(Rect wanted) { return wanted; }
  /// No matrix says how a grid moves points.
  static Matrix matrix(const Format& /*in*/) { return inverted({}); }

  HR_SHARED Pixel sample(const View& view, const Site& site) const {
    const Pixel place = load(site.other, site.x, site.y);
    return sampling.at(view, site.in, place.floats[0], place.floats[1]);
  }
};

/// torchvision's warps of tensors, which go through a float32 grid that spans the image from -1 to 1.
struct GridWarp : WarpOp {
  static constexpr std::string_view name = "grid_warp";
  Size size;
  /// An affine warp uses six coefficients, and measures both images from their middles.
  float inverse[8] = {};
  std::int32_t perspective = 0;
  GridSampling sampling;
  /// Whether the matrix product that makes the grid is fused, which depends on the processor.
  std::int32_t fused = 0;

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("inverse", inverse);
    visit("perspective", perspective), sampling.fields(visit), visit("fused", fused);
  }

  Format output(const Format& in) const {
    require_finite(perspective != 0 ? "perspective" : "affine", inverse);
    return in.with(size);
  }

  Matrix backwards(const Format& in) const {
    if (perspective != 0) return completed(inverse, 8);
    const auto shift = [](Size by, double times) {
      return Matrix{1, 0, by.width * times, 0, 1, by.height * times, 0, 0, 1};
    };
    return product(shift(in.size, 0.5), product(completed(inverse, 6), shift(size, -0.5)));
  }

  Rect needs(Rect wanted, const Format& in) const {
    // Centring the coordinates makes terms, and so errors, that the matrix does not show.
    constexpr double kPrecision = 0x1p-20;
    const double terms = (std::abs(double{inverse[0]}) + std::abs(inverse[3])) * size.width +
                         (std::abs(double{inverse[1]}) + std::abs(inverse[4])) * size.height + in.size.width +
                         in.size.height;
    return projected_region(backwards(in), wanted, in.size,
                            (sampling.bilinear != 0 ? 0.5 : 0) + terms * kPrecision, kPrecision);
  }

  Matrix matrix(const Format& in) const { return inverted(backwards(in)); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const auto centred = [this](int index, int length) {
      return static_cast<float>(perspective != 0 ? 2 * index + 1 : 2 * index + 1 - length) * 0.5F;
    };
    const float u = centred(x, size.width);
    const float v = centred(y, size.height);
    const auto weighed = [&](float a, float b, float c) {
      return (fused != 0 ? fmaf(v, b, u * a) : u * a + v * b) + c;
    };
    const auto place = [&](int i, int length) {
      const float half = 0.5F * static_cast<float>(length);
      const float grid = weighed(inverse[i] / half, inverse[i + 1] / half, inverse[i + 2] / half);
      return perspective != 0 ? grid / weighed(inverse[6], inverse[7], 1) - 1 : grid;
    };
    return sampling.at(view, in, place(0, in.size.width), place(3, in.size.height));
  }
};

}  // namespace headrace::ops
