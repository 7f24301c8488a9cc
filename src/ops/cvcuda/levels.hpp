#pragma once

#include "ops/pillow/levels.hpp"

namespace headrace::ops::cvcuda {

/// The tables that CV-CUDA makes from a histogram. They treat alpha as any other channel.
struct Levels : ReduceOp {
  static constexpr std::string_view name = "cv_levels";
  /// Otsu and Triangle fill the table with the threshold that they find.
  enum class Method : std::int32_t { Equalize = 0, PillowEqualize = 1, Otsu = 2, Triangle = 3 };
  Method method = Method::Equalize;

  void fields(auto&& visit) { visit("method", method); }
  static Format output(const Format& in) { return require_colours("histogram", in).with(kLevelsSize); }

  HR_SHARED void levels(const std::uint32_t* counts, bool /*alpha*/, std::uint8_t* table) const {
    if (method == Method::Equalize) return equalize(counts, table);
    if (method == Method::PillowEqualize) return EqualizeLevels::levels(counts, false, table);
    const int threshold = method == Method::Otsu ? otsu(counts) : triangle(counts);
    for (int i = 0; i < 256; ++i) table[i] = static_cast<std::uint8_t>(clamp_to_byte(threshold));
  }

  HR_SHARED static void equalize(const std::uint32_t* counts, std::uint8_t* table) {
    int lowest = 0;
    while (lowest < 255 && counts[lowest] == 0) ++lowest;
    std::uint32_t above = 0;
    for (int i = lowest + 1; i < 256; ++i) above += counts[i];
    const float scale = 255 / static_cast<float>(greater(above, 1U));
    std::uint32_t sum = 0;
    for (int i = 0; i < 256; ++i) {
      if (i > lowest) sum += counts[i];
      const int level = above == 0 ? i : static_cast<int>(rintf(static_cast<float>(sum) * scale));
      table[i] = static_cast<std::uint8_t>(clamp_to_byte(level));
    }
  }

  /// The level that splits the pixels with the most variance between the two classes.
  HR_SHARED static int otsu(const std::uint32_t* counts) {
    double total = 0;
    double sum = 0;
    HR_NO_UNROLL
    for (int i = 0; i < 256; ++i) total += counts[i], sum += static_cast<double>(counts[i]) * i;
    double below = 0;
    double sum_below = 0;
    double most = 0;
    int best = 0;
    HR_NO_UNROLL
    for (int i = 0; i < 256; ++i) {
      below += counts[i], sum_below += static_cast<double>(counts[i]) * i;
      if (below == 0 || below == total) continue;
      const double gap = sum * below - sum_below * total;
      const double variance = gap * gap / (below * (total - below));
      if (variance > most) most = variance, best = i;
    }
    return best;
  }

  /// The level just outside the one that lies furthest under the line from the peak to the longer tail's end.
  HR_SHARED static int triangle(const std::uint32_t* counts) {
    int low = 255;
    int high = 0;
    int peak = 0;
    HR_NO_UNROLL
    for (int i = 0; i < 256; ++i) {
      if (counts[i] != 0) low = lesser(low, i), high = i;
      if (counts[i] > counts[peak]) peak = i;
    }
    low = greater(low - 1, 0), high = lesser(high + 1, 255);
    const int step = peak - low < high - peak ? -1 : 1;
    const int end = step < 0 ? high : low;
    const int length = (peak - end) * step;
    std::int64_t most = 0;
    int best = end;
    HR_NO_UNROLL
    for (int k = 1; k <= length; ++k) {
      const int level = end + k * step;
      const std::int64_t depth = std::int64_t{counts[peak]} * (step < 0 ? 255 - level : level) -
                                 std::int64_t{counts[level]} * length;
      if (depth > most) most = depth, best = level;
    }
    return best - step;
  }
};

}  // namespace headrace::ops::cvcuda
