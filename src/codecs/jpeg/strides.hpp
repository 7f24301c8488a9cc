// Passing over several AC symbols in one look-up, for walks that need only where blocks end.
#pragma once

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg {

/// For any 10 bits: the total length and zigzag advance of the AC symbols whose codes fit in them, up to the
/// end of a block.
///
/// An entry is laid out so that adding it moves the bit position and the zigzag index at
/// once, and one mask tells whether either has gone too far.
struct alignas(16) StrideTable {
  static constexpr int kBits = 10;
  static constexpr int kIndexShift = 8;
  static constexpr std::uint32_t kEndsBlock = 1U << 15;
  static constexpr std::uint32_t kPastBits = 64;
  static constexpr std::uint32_t kPastBlock = kBlockSize << kIndexShift;

  std::uint16_t entries[1 << kBits];

  /// Sets every `step`th entry, from `offset` on.
  HR_SHARED void fill(const HuffmanTable& ac, int offset, int step) {
    for (int slot = offset; slot < 1 << kBits; slot += step) {
      std::uint32_t entry = 0;
      for (int used = 0, advance = 0; used < kBits && entry < kEndsBlock;) {
        const Symbol symbol = ac.look_up(static_cast<std::uint32_t>(slot) << (32 - kBits) << used, false);
        const bool ends = symbol.advance() == kBlockSize;
        if (used + symbol.bits() - symbol.size() > kBits ||
            (!ends && advance + symbol.advance() >= kBlockSize))
          break;
        used += symbol.bits();
        advance += ends ? 0 : symbol.advance();
        entry = static_cast<std::uint32_t>(used | advance << kIndexShift) | (ends ? kEndsBlock : 0);
      }
      entries[slot] = static_cast<std::uint16_t>(entry != 0 ? entry : kPastBlock);
    }
  }
};

struct Progress {
  int bits;
  /// 64 or more once the block has ended.
  int index;
};

/// Goes on from zigzag `index` through `window`, by at most `most_bits`, which is 0 to 63. It stops
/// before a long code, and before a coefficient that fills the block.
HR_SHARED Progress stride(const StrideTable& table, Window window, int index, int most_bits) {
  constexpr int kLookUps = 5;
  const auto bias = static_cast<std::uint32_t>(StrideTable::kPastBits - 1 - most_bits);
  std::uint32_t tried = bias + (static_cast<std::uint32_t>(index) << StrideTable::kIndexShift);
  std::uint32_t reached = tried;
  std::uint32_t stopped = 0;
  HR_UNROLL
  for (int i = 0; i < kLookUps; ++i) {
    // The next look-up does not wait to learn whether this one counts.
    std::uint32_t slot = window.high >> (32 - StrideTable::kBits);
    asm("" : "+r"(slot));  // Otherwise nvcc takes three instructions to the entry's address, not two.
    const std::uint32_t entry = table.entries[slot];
    window.drop(entry);
    stopped |= tried & (StrideTable::kEndsBlock | StrideTable::kPastBlock);
    tried += entry;
    stopped |= tried & (StrideTable::kPastBits | StrideTable::kPastBlock);
    if (stopped == 0) reached = tried;
    // A piece of short blocks takes many steps, and its whole group waits for it.
    if (i == 0 && (stopped | (tried & StrideTable::kEndsBlock)) != 0) break;
  }
  return {static_cast<int>(reached % 256 - bias), static_cast<int>(reached >> StrideTable::kIndexShift)};
}

/// The tables of the components that share a DC and an AC code.
struct TablePair {
  HuffmanTable dc;
  HuffmanTable ac;
  StrideTable strides;
};

}  // namespace headrace::jpeg
