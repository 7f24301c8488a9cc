#pragma once

#include "ops/cvcuda/sampler.hpp"

namespace headrace::ops::cvcuda {

/// One axis of a resize in float32, with a kernel of any width. Unlike Pillow's Resize, it can keep fractions
/// of a
/// level for the next pass, repeat the edges, and run backwards.
struct ScalePass : WarpOp {
  static constexpr std::string_view name = "scale_pass";
  std::int32_t vertical = 0;
  std::int32_t length = 0;
  /// Pixel i is centred on (i + 0.5) step + start.
  float step = 1;
  float start = 0;
  Interpolant kernel = Interpolant::Linear;
  /// How much the kernel is widened against aliasing.
  float stretch = 1;
  /// Otherwise taps outside the image are left out.
  std::int32_t repeats_edges = 1;
  DType dtype = DType::Float32;

  void fields(auto&& visit) {
    visit("vertical", vertical), visit("length", length), visit("step", step), visit("start", start);
    visit("kernel", kernel), visit("stretch", stretch), visit("repeats_edges", repeats_edges);
    visit("dtype", dtype);
  }

  Format output(const Format& in) const {
    constexpr float kWidest = 0x1p24F;
    Sampler{}.check(name, in);
    if (kernel < Interpolant::Nearest || kernel > Interpolant::Gaussian)
      refuse("resize: unknown interpolation");
    if (!(stretch >= 1 && stretch <= kWidest && fabsf(step) <= kWidest && std::isfinite(start)))
      refuse("resize: each pixel would be made from {} others, but {} is the most", step, kWidest);
    const Size size = vertical != 0 ? Size{in.size.width, length} : Size{length, in.size.height};
    return require_plain_type(name, in.with(size).with(dtype));
  }

  HR_SHARED float radius() const {
    switch (kernel) {
      case Interpolant::Cubic:
      case Interpolant::SharpCubic: return 2 * stretch;
      case Interpolant::Area: return (fabsf(step) + 1) / 2;
      case Interpolant::Lanczos: return 3 * stretch;
      default: return stretch;
    }
  }

  HR_SHARED float centre(int index) const {
    return bounded((static_cast<float>(index) + 0.5F) * step + start);
  }
  HR_SHARED int tap_count() const { return kernel == Interpolant::Nearest ? 1 : -floored(-2 * radius()); }
  HR_SHARED int first_tap(int index) const {
    return kernel == Interpolant::Nearest ? floored(centre(index) + 0.5F)
                                          : -floored(radius() - centre(index));
  }

  /// sin(pi x) / (pi x). A series, since sinf() is large on a GPU and differs from the host's.
  HR_SHARED static float sinc(float x) {
    constexpr float kPi = 3.14159265F;
    const int turns = floored(x + 0.5F);
    const float rest = x - static_cast<float>(turns);
    const float square = rest * rest * kPi * kPi;
    float series = 1;
    HR_UNROLL
    for (int k = 12; k > 0; k -= 2) series = 1 - series * square * (1 / static_cast<float>(k * (k + 1)));
    return turns == 0 ? series : (turns % 2 == 0 ? series : -series) * rest / x;
  }

  HR_SHARED float weight(float distance) const {
    const float d = distance / stretch;
    switch (kernel) {
      case Interpolant::Nearest: return 1;
      case Interpolant::Linear: return greater(0.0F, 1 - d);
      case Interpolant::Area: return clamped(radius() - distance, 0.0F, lesser(fabsf(step), 1.0F));
      case Interpolant::Lanczos: return d < 3 ? sinc(d) * sinc(d / 3) : 0;
      // CV-CUDA's Gaussian is a table of 32 steps a side, which falls to zero over one more.
      case Interpolant::Gaussian: return expf(-4 * lesser(d * d, 1.0F)) * clamped(33 - 32 * d, 0.0F, 1.0F);
      default: return cubic_weight(kernel, d);
    }
  }

  Rect needs(Rect wanted, const Format& in) const {
    const int a = first_tap(vertical != 0 ? wanted.y : wanted.x);
    const int b = first_tap((vertical != 0 ? bottom(wanted) : right(wanted)) - 1);
    (vertical != 0 ? wanted.y : wanted.x) = std::min(a, b);
    (vertical != 0 ? wanted.height : wanted.width) = std::abs(a - b) + tap_count();
    return inside(Border::Edge, wanted, in.size);
  }

  Matrix matrix(const Format& /*in*/) const {
    const double offset = start + 0.5;
    return inverted(vertical != 0 ? Matrix{1, 0, 0, 0, step, offset, 0, 0, 1}
                                  : Matrix{step, 0, offset, 0, 1, 0, 0, 0, 1});
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const int index = vertical != 0 ? y : x;
    const int last = (vertical != 0 ? in.size.height : in.size.width) - 1;
    const float middle = centre(index);
    Pixel sum;
    float total = 0;
    HR_NO_UNROLL
    for (int i = first_tap(index), end = i + tap_count(); i < end; ++i) {
      const int held = clamped(i, 0, last);
      if (held != i && repeats_edges == 0) continue;
      const float share = weight(fabsf(static_cast<float>(i) - middle));
      add_weighted(sum, load(view, vertical != 0 ? x : held, vertical != 0 ? held : y), in, share);
      total += share;
    }
    const float shrink = total != 0 ? 1 / total : 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) sum.floats[c] *= shrink;
    return with_bytes(sum);
  }
};

}  // namespace headrace::ops::cvcuda
