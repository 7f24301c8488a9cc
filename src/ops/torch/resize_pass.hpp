#pragma once

#include "ops/torch/stretching.hpp"

namespace headrace::ops {

/// One axis of torch's bilinear or bicubic resize in float32. Which products are fused with their sums is as
/// its builds for x86 have it.
struct ResizePass : WarpOp {
  static constexpr std::string_view name = "resize_pass";
  static constexpr bool lengthy = true;
  std::int32_t length = 1;
  std::int32_t vertical = 0;
  std::int32_t cubic = 0;
  std::int32_t antialias = 1;

  void fields(auto&& visit) {
    visit("length", length), visit("vertical", vertical), visit("cubic", cubic),
        visit("antialias", antialias);
  }

  Size size(const Format& in) const {
    return vertical != 0 ? Size{in.size.width, length} : Size{length, in.size.height};
  }

  Format output(const Format& in) const {
    return stretched(require_plain_type(name, in), size(in)).with(DType::Float32);
  }

  /// An output's run of taps. Without antialiasing it may overhang the image, whose edge is then repeated.
  struct Taps {
    int first;
    int count;
    /// With antialiasing the output's centre, and else how far it lies past the nearest pixel before it.
    float at;
    float shrink = 1;
    float total = 1;
  };

  HR_SHARED int old_length(const Format& in) const { return vertical != 0 ? in.size.height : in.size.width; }

  HR_SHARED Taps taps(int index, const Format& in) const {
    const int from = old_length(in);
    const float scale = static_cast<float>(from) / static_cast<float>(length);
    if (antialias == 0) {
      float at = fmaf(scale, static_cast<float>(index) + 0.5F, -0.5F);
      if (cubic == 0) at = greater(at, 0.0F);
      const int before = lesser(static_cast<int>(floorf(at)), from - 1);
      const float past = lesser(at - static_cast<float>(before), 1.0F);
      return cubic != 0 ? Taps{before - 1, 4, past} : Taps{before, 2, past};
    }
    const float stretch = greater(scale, 1.0F);
    const float support = cubic != 0 ? 2 * stretch : stretch;
    const auto centre = static_cast<float>(scale * (index + 0.5));
    const int first = clamped(static_cast<int>((centre - support) + 0.5), 0, from - 1);
    const int end = lesser(static_cast<int>((centre + support) + 0.5), from);
    Taps taps{first, clamped(end - first, 1, 2 * static_cast<int>(ceilf(support)) + 1), centre, 1 / stretch};
    float total = 0;
    HR_NO_UNROLL
    for (int k = 0; k < taps.count; ++k) total += widened_weight(taps, k);
    taps.total = total;
    return taps;
  }

  HR_SHARED float widened_weight(const Taps& taps, int k) const {
    const float x =
        fabsf(static_cast<float>(((static_cast<float>(taps.first + k) - taps.at) + 0.5) * taps.shrink));
    if (cubic == 0) return greater(1 - x, 0.0F);
    if (x < 1) return fmaf(fmaf(1.5F, x, -2.5F) * x, x, 1);
    return x < 2 ? fmaf(fmaf(fmaf(-0.5F, x, 2.5F), x, -4), x, 2) : 0;
  }

  HR_SHARED float weight(const Taps& taps, int k) const {
    if (antialias != 0) return widened_weight(taps, k) / taps.total;
    if (cubic == 0) return k == 0 ? 1 - taps.at : taps.at;
    const float x = k < 2 ? taps.at : 1 - taps.at;
    if (k == 1 || k == 2) return fmaf(1.25F, x, -2.25F) * x * x + 1;
    return fmaf(fmaf(-0.75F, x + 1, 3.75F), x + 1, -6) * (x + 1) + 3;
  }

  /// The tap that is added at step `k`.
  HR_SHARED int tap_at(int k) const { return antialias == 0 && k < 2 ? 1 - k : k; }

  /// torch multiplies the taps after the first four at a time, and fuses those that are left over.
  HR_SHARED bool fuses(const Taps& taps, int k) const {
    return k > (antialias != 0 ? (taps.count - 1) & ~3 : 0);
  }

  HR_SHARED int source(const Taps& taps, int tap, const Format& in) const {
    return clamped(taps.first + tap, 0, old_length(in) - 1);
  }

  Rect needs(Rect wanted, const Format& in) const {
    const Taps last = taps((vertical != 0 ? bottom(wanted) : right(wanted)) - 1, in);
    // The clamp on the count can leave an earlier output's last tap one further on.
    const int end = source(last, last.count, in) + 1;
    const int first = source(taps(vertical != 0 ? wanted.y : wanted.x, in), 0, in);
    return vertical != 0 ? from_edges(wanted.x, first, right(wanted), end)
                         : from_edges(first, wanted.y, end, bottom(wanted));
  }

  Matrix matrix(const Format& in) const { return stretching(in.size, size(in)); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const Taps run = taps(vertical != 0 ? y : x, in);
    Pixel sum;
    HR_NO_UNROLL
    for (int k = 0; k < run.count; ++k) {
      const int at = source(run, tap_at(k), in);
      const Pixel tap = load(view, vertical != 0 ? x : at, vertical != 0 ? at : y);
      const float share = weight(run, tap_at(k));
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) {
        const float value = channel_value(tap, in, c);
        sum.floats[c] = k == 0          ? value * share
                        : fuses(run, k) ? fmaf(value, share, sum.floats[c])
                                        : sum.floats[c] + value * share;
      }
    }
    return sum;
  }
};

}  // namespace headrace::ops
