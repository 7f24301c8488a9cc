// A resize's weighted sums over rows of packed uint8 pixels, with the processor's widest SIMD vectors.
#pragma once

#include "ops/pillow/taps.hpp"

namespace headrace::cpu {

/// Rows of uint8 pixels, each packed into a 32-bit word. The first word of row i is at `first + i * step`.
struct WordRows {
  Address first;
  std::int64_t step;

  std::uint32_t* operator[](int row) const {
    return pointer_to<std::uint32_t>(first + static_cast<Address>(row * step));
  }
};

/// Makes each of `size.height` rows from the rows of `in` that its taps name. Its weights lie side by side.
void filter_rows(WordRows in, const Taps& taps, int channels, Size size, WordRows out);

/// Turns the columns of `in`, which has `size`, into the rows of `out`.
void transpose(WordRows in, Size size, WordRows out);

}  // namespace headrace::cpu
