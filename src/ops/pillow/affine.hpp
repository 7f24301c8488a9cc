#pragma once

#include "ops/pillow/repeated_sum.hpp"
#include "ops/pillow/sampler.hpp"
#include "ops/projection.hpp"

namespace headrace::ops {

/// Pillow's affine transform. With the nearest filter Pillow steps from pixel to pixel, in 16.16 fixed point
/// or in doubles, and the errors of that decide some pixels.
struct Affine : WarpOp {
  static constexpr std::string_view name = "affine";
  static constexpr bool takes_uint16 = true;
  Size size;
  double inverse[6] = {};
  float fill[kMaxChannels] = {};
  Resampling filter = Resampling::Nearest;
  // These two follow from the others, by prepare().
  std::int32_t in_fixed_point = 0;
  std::int32_t fixed[6] = {};

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("inverse", inverse);
    visit("filter", filter), visit("fill", fill);
    prepare();
  }

  void prepare() {
    constexpr double kLimit = 32768;
    bool fits = filter == Resampling::Nearest && (inverse[1] != 0 || inverse[3] != 0);
    for (int i = 0; i < 6 && fits; ++i) {
      const double* row = inverse + i - i % 3;
      const double value = i % 3 == 2 ? row[2] + row[0] * 0.5 + row[1] * 0.5 : inverse[i];
      const double scaled = std::floor(value * 65536 + 0.5);
      fits = std::abs(scaled) <= INT32_MAX;
      for (const int x : {0, size.width}) {
        for (const int y : {0, size.height})
          fits = fits && std::abs(x * row[0] + y * row[1] + row[2]) < kLimit;
      }
      fixed[i] = fits ? static_cast<std::int32_t>(scaled) : 0;
    }
    in_fixed_point = fits ? 1 : 0;
  }

  Format output(const Format& in) const {
    check_warp_filter(name, filter, in);
    require_finite(name, inverse);
    return in.with(size);
  }

  Matrix backwards() const { return completed(inverse, 6); }

  Rect needs(Rect wanted, const Format& in) const {
    const double steps = 4.0 + right(wanted) + bottom(wanted);
    const double drift = in_fixed_point != 0 ? steps / 131072 : 0;
    return projected_region(backwards(), wanted, in.size, warp_margin(name, filter) + drift, steps * 0x1p-51);
  }

  Matrix matrix(const Format& /*in*/) const { return inverted(backwards()); }

  /// A coordinate in the input pixel that Pillow reaches by adding its steps, first down and then across.
  HR_SHARED static double stepped(const double* row, int x, int y) {
    const double start = row[2] + row[1] * 0.5 + row[0] * 0.5;
    const double direct = start + y * row[1] + x * row[0];
    const double doubt = (fabs(start) + y * fabs(row[1]) + x * fabs(row[0])) * (x + y + 4) * 0x1p-51;
    if (fabs(direct - rint(direct)) > doubt) return direct;
    return repeated_sum(repeated_sum(start, row[1], y), row[0], x);
  }

  /// The input's column, or with `is_row` its row, where the operation is `in_fixed_point`.
  HR_SHARED int fixed_index(bool is_row, int x, int y) const {
    const std::int32_t* row = fixed + (is_row ? 3 : 0);
    return static_cast<int>((std::int64_t{row[0]} * x + std::int64_t{row[1]} * y + row[2]) >> 16);
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    if (in_fixed_point != 0) {
      const int column = fixed_index(false, x, y);
      const int row = fixed_index(true, x, y);
      return contains(whole(in.size), column, row) ? load(view, column, row) : pixel_of(fill, in);
    }
    const auto coordinate = [&](const double* row) {
      return filter == Resampling::Nearest ? stepped(row, x, y)
                                           : row[0] * (x + 0.5) + row[1] * (y + 0.5) + row[2];
    };
    return sample_like_pillow(view, in, {coordinate(inverse), coordinate(inverse + 3)}, filter, fill);
  }
};

}  // namespace headrace::ops
