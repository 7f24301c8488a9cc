// Tables of levels that follow from a histogram: CLAHE's, and Albumentations' contrast.
#pragma once

#include "ops/opencv/rounding.hpp"

namespace headrace::ops::opencv {

inline Format require_grey(std::string_view operation, const Format& in) {
  if (in.channels() != 1) refuse("{}: the image has {} channels, but must have 1", operation, in.channels());
  return require_bytes(operation, require_pixels(operation, in));
}

/// CLAHE's table for each tile of an image that divides into `grid`.
struct ClaheLevels : ReduceOp {
  static constexpr std::string_view name = "opencv_clahe_levels";
  static constexpr int kMostTiles = 4096;
  Size grid{8, 8};
  /// The most that a level may count. What is over is shared among all.
  std::uint32_t limit = UINT32_MAX;

  void fields(auto&& visit) {
    visit("across", grid.width), visit("down", grid.height), visit("limit", limit);
  }

  Format output(const Format& in) const {
    if (is_empty(whole(grid)) || area(whole(grid)) > kMostTiles || in.size.width % grid.width != 0 ||
        in.size.height % grid.height != 0) {
      refuse("{}: the image must divide into the {}x{} tiles, and those be at most {}", name, grid.width,
             grid.height, kMostTiles);
    }
    return require_grey(name, in).with(Size{kLevelsSize.width, grid.width * grid.height});
  }

  Size tiles() const { return grid; }

  HR_SHARED std::uint32_t excess_of(std::uint32_t count) const { return count - lesser(count, limit); }

  /// A level's count, cut to the limit, with its share of all levels' excess.
  HR_SHARED std::uint32_t evened(std::uint32_t level, std::uint32_t count, std::uint32_t excess) const {
    const std::uint32_t rest = excess % 256;
    const std::uint32_t spacing = 256 / greater(rest, 1U);
    return lesser(count, limit) + excess / 256 + (level % spacing == 0 && level / spacing < rest ? 1 : 0);
  }

  /// What a level becomes, if the evened counts up to its own add up to `sum`.
  HR_SHARED static std::uint8_t level_at(std::uint32_t sum, std::uint32_t total) {
    const float scale = 255 / static_cast<float>(greater(total, 1U));
    return static_cast<std::uint8_t>(nearest_byte(static_cast<float>(sum) * scale));
  }

  HR_SHARED void levels(const std::uint32_t* counts, bool /*alpha*/, std::uint8_t* table) const {
    std::uint32_t total = 0;
    std::uint32_t excess = 0;
    for (int i = 0; i < 256; ++i) total += counts[i], excess += excess_of(counts[i]);
    std::uint32_t sum = 0;
    for (std::uint32_t i = 0; i < 256; ++i) table[i] = level_at(sum += evened(i, counts[i], excess), total);
  }
};

/// Blends what the four nearest tiles make of each pixel. The other image is the result of ClaheLevels.
struct Clahe : FilterOp {
  static constexpr std::string_view name = "opencv_clahe";
  static constexpr bool binary = true;
  Size grid{8, 8};
  /// A tile's width and height.
  float tile[2] = {1, 1};

  void fields(auto&& visit) { visit("across", grid.width), visit("down", grid.height), visit("tile", tile); }

  Format output(const Format& in, const Format& tables) const {
    if (is_empty(whole(grid)) || tables.size.width != kLevelsSize.width ||
        tables.size.height != area(whole(grid)))
      refuse("{}: there must be a table for each of {}x{} tiles", name, grid.width, grid.height);
    require_grey(name, tables);
    return require_grey(name, in);
  }

  static Rect needs(Rect wanted, const Format& /*in*/) { return wanted; }
  Rect needs_of_other(Rect /*wanted*/) const { return {0, 0, kLevelsSize.width, grid.width * grid.height}; }

  HR_SHARED Pixel sample(const View& view, const Site& site) const {
    const int level = byte_of(load(view, site.x, site.y).bytes, 0);
    return {clamp_to_byte(blended(site.x, site.y, [&](int index) {
      return *pointer_to<const std::uint8_t>(site.other.at(level, index));
    }))};
  }

  /// `in_table(index)` is what a tile makes of the pixel.
  template <class InTable>
  HR_SHARED int blended(int x, int y, InTable in_table) const {
    const Split across = split(static_cast<float>(x) * (1 / tile[0]) - 0.5F);
    const Split down = split(static_cast<float>(y) * (1 / tile[1]) - 0.5F);
    const auto mapped = [&](int column, int row) {
      const int index = clamped(row, 0, grid.height - 1) * grid.width + clamped(column, 0, grid.width - 1);
      return float_of(in_table(index));
    };
    const auto along = [&](int row) {
      return mapped(across.index, row) * (1 - across.fraction) +
             mapped(across.index + 1, row) * across.fraction;
    };
    return nearest(along(down.index) * (1 - down.fraction) + along(down.index + 1) * down.fraction);
  }
};

/// The contrast of Albumentations' ColorJitter: a blend with the mean of a grey image, truncated.
struct ContrastLevels : ReduceOp {
  static constexpr std::string_view name = "albumentations_contrast_levels";
  double factor = 1;

  void fields(auto&& visit) { visit("factor", factor); }
  static Format output(const Format& in) { return require_grey(name, in).with(kLevelsSize); }

  HR_SHARED void levels(const std::uint32_t* counts, bool /*alpha*/, std::uint8_t* table) const {
    std::uint64_t total = 0;
    std::uint64_t sum = 0;
    for (unsigned i = 0; i < 256; ++i) total += counts[i], sum += std::uint64_t{counts[i]} * i;
    const double mean = static_cast<double>(sum) / static_cast<double>(greater<std::uint64_t>(total, 1));
    const auto offset = static_cast<float>(factor == 0 ? floor(mean + 0.5) : mean * (1 - factor));
    for (int i = 0; i < 256; ++i)
      table[i] = static_cast<std::uint8_t>(
          truncated_to_byte(static_cast<float>(i) * static_cast<float>(factor) + offset));
  }
};

}  // namespace headrace::ops::opencv
