// Filters that make a float pixel of each window that fits in the image. Pad first to keep the size.
#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops::cvcuda {

struct WindowOp : WarpOp {
  Size window{1, 1};

  Format output(const Format& in) const {
    if (is_empty(whole(window)) || !lies_in(whole(window), in.size)) {
      refuse("filter: the kernel is {}x{}, but must be 1x1 to {}x{}", window.width, window.height,
             in.size.width, in.size.height);
    }
    return in.with(DType::Float32)
        .with(Size{in.size.width - window.width + 1, in.size.height - window.height + 1});
  }

  Rect needs(Rect wanted, const Format& /*in*/) const {
    return {wanted.x, wanted.y, wanted.width + window.width - 1, wanted.height + window.height - 1};
  }

  Matrix matrix(const Format& /*in*/) const {
    return IndexMap{.x0 = -window.width / 2, .y0 = -window.height / 2}.matrix();
  }

  HR_SHARED static Pixel floats_at(const View& view, const Format& in, int x, int y) {
    Pixel pixel = load(view, x, y);
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) pixel.floats[c] = channel_value(pixel, in, c);
    return pixel;
  }

  /// Calls `function(i, j)` for each place in the window.
  template <class Function>
  HR_SHARED void for_each_tap(Function&& function) const {
    HR_NO_UNROLL
    for (int j = 0; j < window.height; ++j) {
      HR_NO_UNROLL
      for (int i = 0; i < window.width; ++i) function(i, j);
    }
  }
};

/// A sum with given weights, a row at a time. A larger kernel is a sum of such tiles.
struct WindowSum : WindowOp {
  static constexpr std::string_view name = "window_sum";
  static constexpr int kMostTaps = 24;
  float weights[kMostTaps] = {};

  void fields(auto&& visit) {
    visit("width", window.width), visit("height", window.height), visit("weights", weights);
  }

  Format output(const Format& in) const {
    if (area(whole(window)) > kMostTaps) refuse("filter: a tile has at most {} weights", kMostTaps);
    return WindowOp::output(in);
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    Pixel sum;
    for_each_tap([&](int i, int j) {
      const Pixel tap = floats_at(view, in, x + i, y + j);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) sum.floats[c] += weights[j * window.width + i] * tap.floats[c];
    });
    return sum;
  }
};

/// A weighted mean: a box, a Gaussian or a bilateral filter.
struct WindowMean : WindowOp {
  static constexpr std::string_view name = "window_mean";
  /// A weight is exp(-space_falloff d^2 - colour_falloff e^2), where d is the distance from the centre,
  /// and e the sum of the channels' absolute differences from the centre's.
  float space_falloff = 0;
  float colour_falloff = 0;
  /// Only the disc that fits the window's width counts.
  std::int32_t round = 0;

  void fields(auto&& visit) {
    visit("width", window.width), visit("height", window.height), visit("space_falloff", space_falloff);
    visit("colour_falloff", colour_falloff), visit("round", round);
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const int half_x = window.width / 2;
    const int half_y = window.height / 2;
    const Pixel centre = floats_at(view, in, x + half_x, y + half_y);
    const auto squared = [](auto value) { return static_cast<float>(value) * static_cast<float>(value); };
    Pixel sum;
    float total = 0;
    for_each_tap([&](int i, int j) {
      const float distance = squared(i - half_x) + squared(j - half_y);
      if (round != 0 && distance > squared(half_x)) return;
      const Pixel tap = floats_at(view, in, x + i, y + j);
      float difference = 0;
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) {
        if (colour_falloff != 0 && c < view.channels) difference += fabsf(tap.floats[c] - centre.floats[c]);
      }
      const float exponent = space_falloff * distance + colour_falloff * squared(difference);
      const float weight = exponent == 0 ? 1 : expf(-exponent);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) sum.floats[c] += weight * tap.floats[c];
      total += weight;
    });
    for (float& value : sum.floats) value /= total;
    return sum;
  }
};

/// Each channel's least, greatest or median value.
struct WindowRank : WindowOp {
  static constexpr std::string_view name = "window_rank";
  enum class Rank : std::int32_t { Least = 0, Greatest = 1, Median = 2 };
  static constexpr std::uint32_t kSign = 0x80000000;
  Rank rank = Rank::Least;

  void fields(auto&& visit) {
    visit("width", window.width), visit("height", window.height), visit("rank", rank);
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    if (rank == Rank::Median) return median(view, in, x, y);
    Pixel best = floats_at(view, in, x, y);
    for_each_tap([&](int i, int j) {
      const Pixel tap = floats_at(view, in, x + i, y + j);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c)
        best.floats[c] =
            rank == Rank::Least ? fminf(best.floats[c], tap.floats[c]) : fmaxf(best.floats[c], tap.floats[c]);
    });
    return best;
  }

  /// An integer that sorts as the channel's value does.
  HR_SHARED static std::uint32_t key_of(const Pixel& pixel, const Format& in, int c) {
    if (!in.is_float()) return static_cast<std::uint32_t>(byte_of(pixel.bytes, c));
    const auto bits = same_bits<std::uint32_t>(pixel.floats[c]);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }

  // The median is the greatest key with at most half of the taps below it. Finding it a bit at a time needs
  // no memory for sorting.
  HR_SHARED Pixel median(const View& view, const Format& in, int x, int y) const {
    const int half = window.width * window.height / 2;
    std::uint32_t keys[kMaxChannels] = {};
    HR_NO_UNROLL
    for (std::uint32_t bit = in.is_float() ? kSign : 128; bit != 0; bit >>= 1) {
      int below[kMaxChannels] = {};
      for_each_tap([&](int i, int j) {
        const Pixel tap = load(view, x + i, y + j);
        HR_UNROLL
        for (int c = 0; c < kMaxChannels; ++c) below[c] += key_of(tap, in, c) < (keys[c] | bit) ? 1 : 0;
      });
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) keys[c] |= below[c] <= half ? bit : 0;
    }
    Pixel found;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      found.floats[c] = in.is_float() ? same_bits<float>((keys[c] & kSign) != 0 ? keys[c] ^ kSign : ~keys[c])
                                      : static_cast<float>(keys[c]);
    }
    return found;
  }
};

}  // namespace headrace::ops::cvcuda
