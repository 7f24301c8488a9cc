// Tables of levels that follow from a histogram. LookUp applies them.
#pragma once

#include "ops/pillow/enhance.hpp"

namespace headrace::ops {

/// Pillow's contrast: a blend with the mean grey.
struct ContrastLevels : ReduceOp {
  static constexpr std::string_view name = "contrast_levels";
  float factor = 1;

  void fields(auto&& visit) { visit("factor", factor); }
  static Format output(const Format& in) { return require_colours(name, in).with(kLevelsSize); }

  HR_SHARED static std::uint32_t counted(std::uint32_t bytes, const Format& in) {
    return (colours_of(in) == 3 ? grey_of(bytes) : bytes & 255) * 0x01010101;
  }

  HR_SHARED void levels(const std::uint32_t* counts, bool alpha, std::uint8_t* table) const {
    std::uint64_t total = 0;
    std::uint64_t sum = 0;
    for (unsigned i = 0; i < 256; ++i) total += counts[i], sum += std::uint64_t{counts[i]} * i;
    const int mean =
        total == 0 ? 0 : static_cast<int>(static_cast<double>(sum) / static_cast<double>(total) + 0.5);
    for (int i = 0; i < 256; ++i)
      table[i] = static_cast<std::uint8_t>(alpha ? i : blend_byte(mean, i, factor));
  }
};

/// Stretches each channel to the full range.
struct AutocontrastLevels : ReduceOp {
  static constexpr std::string_view name = "autocontrast_levels";

  static void fields(auto&& /*visit*/) {}
  static Format output(const Format& in) { return require_colours(name, in).with(kLevelsSize); }

  HR_SHARED static void levels(const std::uint32_t* counts, bool alpha, std::uint8_t* table) {
    int low = 255;
    int high = 0;
    for (int i = 0; i < 256; ++i) {
      if (counts[i] != 0) low = lesser(low, i), high = i;
    }
    const bool keeps = alpha || high <= low;
    const double scale = keeps ? 1 : 255.0 / (high - low);
    const double offset = keeps ? 0 : -low * scale;
    for (int i = 0; i < 256; ++i)
      table[i] = static_cast<std::uint8_t>(clamp_to_byte(static_cast<int>(i * scale + offset)));
  }
};

/// Flattens each channel's histogram.
struct EqualizeLevels : ReduceOp {
  static constexpr std::string_view name = "equalize_levels";

  static void fields(auto&& /*visit*/) {}
  static Format output(const Format& in) { return require_colours(name, in).with(kLevelsSize); }

  HR_SHARED static void levels(const std::uint32_t* counts, bool alpha, std::uint8_t* table) {
    std::uint64_t total = 0;
    std::uint32_t last = 0;
    for (int i = 0; i < 256; ++i) {
      total += counts[i];
      if (counts[i] != 0) last = counts[i];
    }
    const std::uint64_t step = alpha ? 0 : (total - last) / 255;
    std::uint64_t below = step / 2;
    for (int i = 0; i < 256; below += counts[i++]) {
      table[i] = static_cast<std::uint8_t>(step == 0 ? i : lesser<std::uint64_t>(below / step, 255));
    }
  }
};

}  // namespace headrace::ops
