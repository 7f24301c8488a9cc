// Storing a row of pixels at a time.
#pragma once

#include <span>

#include "core/view.hpp"

namespace headrace::cpu {

inline bool has_word_rows(const View& view) { return view.packed_u8 && view.step_x == 4; }

/// Each does what write() does, for the pixels from (x, y) to the right.
void store_row(const Store& store, int x, int y, std::span<const std::uint32_t> words);
void store_row(const Store& store, int x, int y, std::span<const Pixel> pixels);

}  // namespace headrace::cpu
