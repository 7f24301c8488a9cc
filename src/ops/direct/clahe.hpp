// CLAHE from one grey image in memory to another, in two passes. The planner would make a padded copy too.
#pragma once

#include "ops/direct/plane.hpp"
#include "ops/opencv/levels.hpp"

namespace headrace::direct {

/// Gives the bytes of ClaheLevels and Clahe, where the tiles reach into a mirror image past the right and
/// the bottom. The image is larger than the grid.
struct Equalisation {
  static constexpr int kLevels = 256;
  /// A unit of the second pass is a square. Rows are aligned words, and hold whole units.
  static constexpr int kSide = 4;

  Plane from;
  Plane to;
  ops::opencv::ClaheLevels levels;
  ops::opencv::Clahe blend;
  /// Memory for each tile's table, which the back end supplies.
  Address tables = 0;

  HR_SHARED int tiles() const { return levels.grid.width * levels.grid.height; }
  HR_SHARED int units() const { return from.size.width / kSide * divide_up(from.size.height, kSide); }
  HR_SHARED std::uint8_t* table(int tile) const {
    return pointer_to<std::uint8_t>(tables) + std::ptrdiff_t{tile} * kLevels;
  }

  /// Calls `count(level)` for one of several shares of a tile's pixels.
  template <class Count>
  HR_SHARED void for_each_level(int tile, int share, int shares, Count count) const {
    HR_NO_UNROLL
    for (int part = 0; part < 4; ++part) {
      const Span across = span(tile % levels.grid.width, levels.grid.width, from.size.width, part % 2 != 0);
      const Span down = span(tile / levels.grid.width, levels.grid.height, from.size.height, part / 2 != 0);
      if (across.length <= 0 || down.length <= 0) continue;
      Plane pixels{from.view, {across.length, down.length}};
      pixels.view.origin = from.view.at(across.first, down.first);
      for (int run = share; run < pixels.runs(1); run += shares)
        pixels.for_each_in_run<std::uint8_t>(run, [&](int level, int /*x*/, int /*y*/) { count(level); });
    }
  }

  HR_SHARED void map(int unit) const {
    const int left = unit % (from.size.width / kSide) * kSide;
    const int top = unit / (from.size.width / kSide) * kSide;
    const auto row = [&](int j) { return lesser(top + j, from.size.height - 1); };
    const std::uint8_t* all = table(0);
    std::uint32_t words[kSide];
    HR_UNROLL
    for (int j = 0; j < kSide; ++j) words[j] = from.at<const std::uint32_t>(left, row(j));
    HR_UNROLL
    for (int j = 0; j < kSide; ++j) {
      const auto mapped = [&](int i) {
        return blend.blended(left + i, row(j),
                             [&](int tile) { return all[tile * kLevels + byte_of(words[j], i)]; });
      };
      to.at<std::uint32_t>(left, row(j)) = pack_clamped(mapped(0), mapped(1), mapped(2), mapped(3));
    }
  }

 private:
  struct Span {
    int first;
    int length;
  };

  /// Along one side of the image, the pixels that lie in a tile, or those whose mirror image does.
  HR_SHARED static Span span(int index, int count, int side, bool mirrored) {
    const int first = index * divide_up(side, count);
    const int end = first + divide_up(side, count);
    return mirrored ? Span{2 * side - 1 - end, end - greater(first, side)}
                    : Span{first, lesser(end, side) - first};
  }
};

}  // namespace headrace::direct
