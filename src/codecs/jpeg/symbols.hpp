// The symbols that stand for a block's coefficients, and the Huffman codes that an encoder gives them.
#pragma once

#include <bit>

#include "codecs/jpeg/huffman.hpp"

namespace headrace::jpeg {

/// One list holds the AC symbols of a component, and from here on its DC symbols.
constexpr int kFirstDcSymbol = 256;
constexpr int kSymbolCount = kFirstDcSymbol + 16;

/// A file's tables, in the order of its header: DC and AC for luma, and then for chroma.
struct CodeSpecs {
  static constexpr int kTables = 4;
  alignas(16) HuffmanSpec tables[kTables];

  HR_SHARED static int first_symbol(int table) { return table % 2 == 0 ? kFirstDcSymbol : 0; }
};

/// A value for each symbol of luma, and of chroma.
struct PerSymbol {
  alignas(16) std::uint32_t values[2][kSymbolCount];

  HR_SHARED std::uint32_t* of_table(int table) { return values[table / 2] + CodeSpecs::first_symbol(table); }
};

HR_SHARED int bits_needed(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(static_cast<int>(value));
#else
  return 32 - std::countl_zero(value);
#endif
}

HR_SHARED int lowest_bit(std::uint64_t mask) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(mask)) - 1;
#else
  return std::countr_zero(mask);
#endif
}

/// Calls `put(symbol, bits, count)` for each of a block's symbols, with the bits that follow its code.
/// `nonzero` marks the AC coefficients that are not 0 by their zigzag indices, which `coefficient` takes.
template <class Coefficient, class Put>
HR_SHARED void for_each_symbol(int dc_difference, std::uint64_t nonzero, Coefficient coefficient, Put put) {
  constexpr int kEndOfBlock = 0x00;
  constexpr int kSixteenZeros = 0xF0;
  const auto put_value = [&](int first_symbol, int value) {
    const int count = bits_needed(static_cast<std::uint32_t>(value < 0 ? -value : value));
    put(first_symbol + count, static_cast<std::uint32_t>(value < 0 ? value - 1 : value) & ((1U << count) - 1),
        count);
  };
  put_value(kFirstDcSymbol, dc_difference);
  int next = 1;
  for (; nonzero != 0; nonzero &= nonzero - 1) {
    const int index = lowest_bit(nonzero);
    for (; index - next >= 16; next += 16) put(kSixteenZeros, 0U, 0);
    put_value((index - next) << 4, coefficient(index));
    next = index + 1;
  }
  if (next < kBlockSize) put(kEndOfBlock, 0U, 0);
}

/// A symbol's code above the low byte, and in that byte its length.
HR_SHARED int code_length(std::uint32_t code) { return static_cast<int>(code & 255); }
HR_SHARED std::uint32_t code_bits(std::uint32_t code) { return code >> 8; }

/// Sets the code of each symbol that the table has.
HR_SHARED void assign_codes(const HuffmanSpec& spec, std::uint32_t* codes) {
  std::uint32_t code = 0;
  const std::uint8_t* symbol = spec.symbols;
  for (std::uint32_t length = 1; length <= kLongestCode; ++length, code *= 2) {
    for (int left = spec.counts[length - 1]; left > 0; --left) codes[*symbol++] = code++ << 8 | length;
  }
}

}  // namespace headrace::jpeg
