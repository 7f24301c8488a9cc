// The joint bilateral filter from images in memory to another, a tile at a time. The planner would make two
// padded copies, and unpack each pixel once for every window that it lies in.
#pragma once

#include <type_traits>

#include "ops/border.hpp"
#include "ops/cvcuda/joint_bilateral.hpp"
#include "ops/direct/byte_runs.hpp"

namespace headrace::direct {

/// Gives the bytes of JointBilateral on padded images: `read` all of a tile's surroundings, and then `filter`
/// each of its quads.
struct Bilateral {
  static constexpr int kSide = 32;
  static constexpr int kMostRadius = 16;

  struct alignas(8) Pair {
    std::uint32_t value, guide;
  };
  /// A tile with its margins. The odd pitch keeps rows in different banks of a GPU's shared memory.
  using Surroundings = Pair[kSide + 2 * kMostRadius][kSide + 2 * kMostRadius + 1];

  /// All are interleaved bytes in aligned rows, which hold whole quads.
  Plane from;
  Plane guide;
  Plane to;
  ops::cvcuda::JointBilateral op;
  Border border;

  HR_SHARED int tiles_across() const { return divide_up(from.size.width, kSide); }
  HR_SHARED int tiles() const { return tiles_across() * divide_up(from.size.height, kSide); }
  HR_SHARED Rect tile(int index) const {
    return intersection({index % tiles_across() * kSide, index / tiles_across() * kSide, kSide, kSide},
                        whole(from.size));
  }

  /// Calls `function` with the number of channels as a constant.
  template <class Function>
  HR_SHARED void with_channels(Function function) const {
    switch (from.view.channels) {
      case 1: return function(std::integral_constant<int, 1>{});
      case 3: return function(std::integral_constant<int, 3>{});
      default: return function(std::integral_constant<int, 4>{});
    }
  }

  /// Reads one of several shares of the surroundings.
  template <int Channels>
  HR_SHARED void read(Rect tile, int share, int shares, Surroundings& pairs) const {
    const int radius = op.window.width / 2;
    const Rect around = grown(tile, round_up(radius, kQuad), radius);
    const auto across = static_cast<unsigned>(around.width / kQuad);
    for (auto quad = static_cast<unsigned>(share); quad < across * around.height; quad += shares) {
      const int x = around.x + static_cast<int>(quad % across) * kQuad;
      const int y = around.y + static_cast<int>(quad / across);
      Pair* into = &pairs[kMostRadius + y - tile.y][kMostRadius + x - tile.x];
      if (contains(whole(from.size), x, y)) {
        const auto values = from.at<const Bytes<kQuad * Channels>>(x, y);
        const auto guides = guide.at<const Bytes<kQuad * Channels>>(x, y);
        HR_UNROLL
        for (int i = 0; i < kQuad; ++i)
          into[i] = {values.template pixel<Channels>(i), guides.template pixel<Channels>(i)};
      } else {
        HR_NO_UNROLL
        for (int i = 0; i < kQuad; ++i) into[i] = outside<Channels>(x + i, y);
      }
    }
  }

  /// Writes the quad at (x, y) of a tile. Its four windows slide along a row together, so that one new pixel
  /// serves four taps.
  template <int Channels>
  HR_SHARED void filter(Rect tile, int x, int y, const Surroundings& pairs) const {
    struct Tap {
      float values[Channels];
      std::uint32_t guide;
    };
    const auto tap_of = [](Pair pair) {
      Tap tap{{}, pair.guide};
      HR_UNROLL
      for (int c = 0; c < Channels; ++c) tap.values[c] = ops::opencv::byte_as_float(pair.value, c);
      return tap;
    };
    std::uint32_t centres[kQuad];
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i) centres[i] = pairs[kMostRadius + y][kMostRadius + x + i].guide;
    float sums[kQuad][Channels] = {};
    float totals[kQuad] = {};
    op.for_each_row([&](const auto& row) {
      const Pair* next = &pairs[kMostRadius + y + row.down][kMostRadius + x - row.reach];
      // A ring, whose places are constants once a whole turn is unrolled.
      Tap taps[kQuad];
      HR_UNROLL
      for (int i = 0; i < kQuad - 1; ++i) taps[i] = tap_of(*next++);
      const auto last = static_cast<float>(row.reach);
      HR_NO_UNROLL
      for (float across = -last;;) {
        HR_UNROLL
        for (int turn = 0; turn < kQuad; ++turn, across += 1) {
          taps[(turn + kQuad - 1) % kQuad] = tap_of(*next++);
          HR_UNROLL
          for (int i = 0; i < kQuad; ++i) {
            const Tap& tap = taps[(turn + i) % kQuad];
            const float weight = row.weight(across, op.summed_differences(tap.guide, centres[i]));
            HR_UNROLL
            for (int c = 0; c < Channels; ++c) sums[i][c] = fmaf(weight, tap.values[c], sums[i][c]);
            totals[i] += weight;
          }
          if (turn % 2 == 0 && across == last) return;  // A row has an odd length.
        }
      }
    });
    to.at<Bytes<kQuad * Channels>>(tile.x + x, tile.y + y) = Bytes<kQuad * Channels>::of(
        [&](int i) { return ops::opencv::nearest(sums[i / Channels][i % Channels] / totals[i / Channels]); });
  }

 private:
  template <int Channels>
  HR_SHARED Pair outside(int x, int y) const {
    Pair pair{};
    if (border == Border::Constant) return pair;
    x = inside(border, x, from.size.width), y = inside(border, y, from.size.height);
    HR_UNROLL
    for (int c = 0; c < Channels; ++c) {
      pair.value |= std::uint32_t{(&from.at<const std::uint8_t>(x, y))[c]} << (8 * c);
      pair.guide |= std::uint32_t{(&guide.at<const std::uint8_t>(x, y))[c]} << (8 * c);
    }
    return pair;
  }
};

}  // namespace headrace::direct
