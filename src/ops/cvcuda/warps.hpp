// CV-CUDA's warps, which read through a Sampler. They differ in how they find each pixel's point.
#pragma once

#include "ops/cvcuda/sampler.hpp"

namespace headrace::ops::cvcuda {

/// A resize without antialiasing, which reads pixel i at (i + 0.5) step + start along each axis.
struct Resize : WarpOp {
  static constexpr std::string_view name = "cv_resize";
  Size size;
  float step[2] = {1, 1};
  float start[2] = {};
  Interpolant kernel = Interpolant::Nearest;
  /// Bytes may become floats, and are then not rounded.
  DType dtype = DType::UInt8;

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("step", step), visit("start", start);
    visit("kernel", kernel), visit("dtype", dtype);
  }

  Format output(const Format& in) const {
    Sampler{kernel}.check(name, in);
    require_finite(name, step);
    require_finite(name, start);
    return require_plain_type(name, in.with(size).with(in.is_float() ? in.dtype : dtype));
  }

  Matrix backwards() const {
    return {step[0], 0, step[0] / 2.0 + start[0], 0, step[1], step[1] / 2.0 + start[1], 0, 0, 1};
  }
  Rect needs(Rect wanted, const Format& in) const {
    return Sampler{kernel}.needs(backwards(), wanted, in.size);
  }
  Matrix matrix(const Format& /*in*/) const { return inverted(Sampler::between_centres(backwards())); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    return Sampler{kernel}.at(view, in, (static_cast<float>(x) + 0.5F) * step[0] + start[0],
                              (static_cast<float>(y) + 0.5F) * step[1] + start[1]);
  }
};

/// A rotation about the first pixel and then a shift. What it uncovers is zero, and is never blended in.
struct Rotate : WarpOp {
  static constexpr std::string_view name = "cv_rotate";
  /// The cosine and the sine, and then the shift.
  double numbers[4] = {1, 0, 0, 0};
  Interpolant kernel = Interpolant::Nearest;
  std::int32_t padding = 0;

  void fields(auto&& visit) { visit("numbers", numbers), visit("kernel", kernel); }

  Format output(const Format& in) const {
    Sampler{kernel}.check(name, in);
    require_finite(name, numbers);
    return in;
  }

  Matrix backwards() const {
    const auto [cosine, sine, x, y] = numbers;
    return {cosine, -sine, y * sine - x * cosine, sine, cosine, -x * sine - y * cosine, 0, 0, 1};
  }
  Rect needs(Rect wanted, const Format& in) const {
    return Sampler{kernel}.needs(backwards(), wanted, in.size);
  }
  Matrix matrix(const Format& /*in*/) const { return inverted(Sampler::between_centres(backwards())); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const double across = x - numbers[2];
    const double down = y - numbers[3];
    const auto at_x = static_cast<float>(across * numbers[0] - down * numbers[1]);
    const auto at_y = static_cast<float>(across * numbers[1] + down * numbers[0]);
    const bool covered = at_x > -0.5F && at_x < static_cast<float>(in.size.width) && at_y > -0.5F &&
                         at_y < static_cast<float>(in.size.height);
    return covered ? Sampler{kernel}.at(view, in, at_x, at_y) : Pixel{};
  }
};

/// An affine or perspective warp, by the matrix from the result to the input.
struct WarpPerspective : WarpOp {
  static constexpr std::string_view name = "cv_warp_perspective";
  Size size;
  float inverse[9] = {};
  Sampler sampler;

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height), visit("inverse", inverse);
    sampler.fields(visit);
  }

  Format output(const Format& in) const {
    sampler.check(name, in);
    require_finite(name, inverse);
    return in.with(size);
  }

  Matrix backwards() const { return completed(inverse, 9); }
  Rect needs(Rect wanted, const Format& in) const { return sampler.needs(backwards(), wanted, in.size); }
  Matrix matrix(const Format& /*in*/) const { return inverted(Sampler::between_centres(backwards())); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const auto row = [&](int i) {
      return fmaf(inverse[i], static_cast<float>(x), inverse[i + 1] * static_cast<float>(y)) + inverse[i + 2];
    };
    const float shrink = 1 / row(6);
    return sampler.at(view, in, row(0) * shrink, row(3) * shrink);
  }
};

/// Takes each pixel's point from a second image, of two floats, which is stretched over the result.
struct Remap : WarpOp {
  static constexpr std::string_view name = "remap";
  static constexpr bool binary = true;
  Size size;
  Size map_size;
  Sampler sampler;
  Interpolant map_kernel = Interpolant::Nearest;
  /// Pixel i reads the value v of the map at (i + lead) map_step, and then the input at
  /// i step + v gain + start.
  float lead = 0;
  float map_step[2] = {1, 1};
  float step[2] = {};
  float gain[2] = {1, 1};
  float start[2] = {};

  void fields(auto&& visit) {
    visit("width", size.width), visit("height", size.height);
    visit("map_width", map_size.width), visit("map_height", map_size.height);
    sampler.fields(visit);
    visit("map_kernel", map_kernel), visit("lead", lead), visit("map_step", map_step), visit("step", step);
    visit("gain", gain), visit("start", start);
  }

  Format output(const Format& in, const Format& map) const {
    sampler.check(name, in);
    Sampler{map_kernel}.check(name, map);
    if (map.dtype != DType::Float32 || map.channels() != 2 || map.size != map_size) {
      refuse("remap: the map has {} channels of {}, but must have 2 of float32", map.channels(),
             name_of(map.dtype));
    }
    return in.with(size);
  }

  static Rect needs(Rect /*wanted*/, const Format& in) { return whole(in.size); }
  Rect needs_of_other(Rect wanted) const {
    const Matrix backwards{map_step[0], 0, lead * map_step[0], 0, map_step[1], lead * map_step[1], 0, 0, 1};
    return Sampler{map_kernel}.needs(backwards, wanted, map_size);
  }
  /// No matrix says how a map moves points.
  static Matrix matrix(const Format& /*in*/) { return inverted({}); }

  HR_SHARED Pixel sample(const View& view, const Site& site) const {
    const auto x = static_cast<float>(site.x);
    const auto y = static_cast<float>(site.y);
    const Pixel value = Sampler{map_kernel}.at(site.other, {map_size, Mode::LA, DType::Float32},
                                               (x + lead) * map_step[0], (y + lead) * map_step[1]);
    return sampler.at(view, site.in, fmaf(value.floats[0], gain[0], x * step[0]) + start[0],
                      fmaf(value.floats[1], gain[1], y * step[1]) + start[1]);
  }
};

}  // namespace headrace::ops::cvcuda
