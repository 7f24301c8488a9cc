// What a progressive scan codes, and reading its bits.
//
// A scan holds either the DC of some components, or a band of one component's AC coefficients. A *first* scan
// gives their upper bits. A *refinement* adds one bit: it codes the coefficients that cease to be zero, and
// puts a plain *correction* bit between the codes for each one that was not zero before.
#pragma once

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg::progressive {

constexpr int kMostComponents = 3;
constexpr int kLastIndex = kBlockSize - 1;

/// A bit for each zigzag index.
using Mask = std::uint64_t;

HR_SHARED int count_of(Mask mask) {
#ifdef __CUDA_ARCH__
  return __popcll(mask);
#else
  return __builtin_popcountll(mask);
#endif
}

/// `mask` is not empty.
HR_SHARED int highest_of(Mask mask) {
#ifdef __CUDA_ARCH__
  return kLastIndex - __clzll(static_cast<long long>(mask));
#else
  return kLastIndex - __builtin_clzll(mask);
#endif
}

struct Band {
  /// Zigzag indices.
  int first;
  int last;
  /// The place of the lowest bit that the scan gives.
  int shift;
  bool refines;

  HR_SHARED bool is_dc() const { return first == 0; }
  HR_SHARED Mask mask() const { return (~Mask{0} << first) & (~Mask{0} >> (kLastIndex - last)); }

  /// Where a value goes that a run of zeros puts at `index`. In damaged data that may be past the band.
  HR_SHARED int place(int index) const {
    return lesser(index, refines ? lesser(last + 1, kLastIndex) : kLastIndex);
  }

  /// A symbol that ends a block may end later blocks too. Their count has as many bits as its advance is
  /// above kBlockSize. In a refinement, the advance counts only zeros.
  HR_SHARED Symbol symbol(int code_bits, int symbol) const {
    if (is_dc()) return Symbol::make(code_bits, symbol, true);
    const int run = symbol >> 4;
    const int size = refines ? lesser(symbol & 15, 1) : symbol & 15;
    if (size == 0 && run < 15) return Symbol::of(code_bits + run, 0, kBlockSize + run);
    return Symbol::of(code_bits + size, size, run + 1);
  }
};

/// How many blocks after its own such a symbol ends, given the 32 bits that start with its code.
HR_SHARED std::uint32_t later_blocks_ended(Symbol symbol, std::uint32_t window) {
  const std::uint32_t ones = ~(~0U << (symbol.advance() - kBlockSize));
  return ones + (shift_in(0, window, symbol.packed) & ones);
}

class BitCursor {
 public:
  HR_SHARED BitCursor(SegmentWords words, std::uint32_t position)
      : words_(words), position_(position), high_(words(position / 32)), low_(words(position / 32 + 1)) {}

  HR_SHARED std::uint32_t position() const { return position_; }
  HR_SHARED std::uint32_t peek() const { return shift_in(high_, low_, position_); }

  /// At most 32 bits.
  HR_SHARED void skip(int bits) {
    const std::uint32_t word = position_ / 32;
    position_ += static_cast<std::uint32_t>(bits);
    if (position_ / 32 == word) return;
    high_ = low_;
    low_ = words_(word + 2);
  }

 private:
  SegmentWords words_;
  std::uint32_t position_;
  std::uint32_t high_;
  std::uint32_t low_;
};

}  // namespace headrace::jpeg::progressive
