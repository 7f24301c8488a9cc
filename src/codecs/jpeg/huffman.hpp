// Huffman codes of JPEG: look-up tables, and reading symbols from unstuffed data.
// Bad codes and indices do what they do in libjpeg.
#pragma once

#include "core/portable.hpp"

namespace headrace::jpeg {

constexpr int kBlockSide = 8;
constexpr int kBlockSize = 64;
constexpr int kLongestCode = 16;

/// A table as the file gives it.
struct HuffmanSpec {
  std::uint8_t counts[kLongestCode];
  std::uint8_t symbols[256];

  /// Whether libjpeg accepts it: no length has too many codes, and a DC value has at most 15 bits.
  bool is_valid(bool dc) const {
    int next_code = 0;
    int total = 0;
    for (int length = 1; length <= kLongestCode; ++length) {
      next_code = 2 * next_code + counts[length - 1];
      total += counts[length - 1];
      if (next_code >= 1 << length) return false;
    }
    for (int i = 0; dc && i < total; ++i) {
      if (symbols[i] > 15) return false;
    }
    return true;
  }
};

/// Shifts `high` left by the low five bits of `count`, and fills it from the top of `low`.
HR_SHARED std::uint32_t shift_in(std::uint32_t high, std::uint32_t low, std::uint32_t count) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(low, high, count);
#else
  return static_cast<std::uint32_t>(((std::uint64_t{high} << 32 | low) << count % 32) >> 32);
#endif
}

/// What a decoder needs to know of a code and the value that follows it.
struct Symbol {
  std::uint32_t packed;

  HR_SHARED static Symbol make(int code_bits, int symbol, bool dc) {
    const int size = symbol & 15;
    const int run = symbol >> 4;
    return of(code_bits + size, size, dc ? 1 : size != 0 || run == 15 ? run + 1 : kBlockSize);
  }

  /// In a progressive scan, the band says what a symbol means.
  template <class Band>
  HR_SHARED static Symbol make(int code_bits, int symbol, Band band) {
    return band.symbol(code_bits, symbol);
  }

  HR_SHARED static Symbol of(int bits, int size, int advance) {
    return {static_cast<std::uint32_t>(bits | size << 5 | advance << 9)};
  }

  /// The bits of the code and its value together: 1 to 31.
  HR_SHARED int bits() const { return static_cast<int>(packed & 31); }
  /// How far it moves the zigzag index. The end of a block moves it past the last.
  HR_SHARED int advance() const { return static_cast<int>(packed >> 9); }

  /// The bits of the value alone.
  HR_SHARED int size() const { return static_cast<int>((packed >> 5) & 15); }

  /// The coefficient, given the 32 bits that start with the code. It is 0 for a symbol without one.
  HR_SHARED int value(std::uint32_t window) const {
    const std::uint32_t ones = ~(~0U << size());
    const std::uint32_t magnitude = shift_in(0, window, packed) & ones;
    return static_cast<int>(magnitude > ones / 2 ? magnitude : magnitude - ones);
  }
};

/// Nearly every symbol takes one look-up. Canonical codes grow longer towards the top of the code
/// space, so the table resolves 10 bits everywhere, and all 16 in the top 1/128. A `kind` is the last
/// argument of Symbol::make().
struct alignas(16) HuffmanTable {
  static constexpr int kShortBits = 10;
  static constexpr int kDropped = kLongestCode - kShortBits;
  static constexpr int kFirstFine = (1 << kLongestCode) - 512;
  static constexpr int kCoarseSlots = kFirstFine >> kDropped;
  static constexpr int kSlots = kCoarseSlots + 512;

  /// Symbol::packed, or 0 for a long code below the fine part.
  std::uint16_t slots[kSlots];
  /// For each long length: where its codes end, as 16 bits, and what turns a code into an index of `symbols`.
  std::int32_t limits[kDropped];
  std::int32_t offsets[kDropped];
  std::uint8_t symbols[256];

  /// The symbol that starts `window`, or 0 if it is not in `slots`.
  HR_SHARED Symbol look_up_quickly(std::uint32_t window) const {
    const auto top = static_cast<int>(window >> kLongestCode);
    return {slots[greater(top >> kDropped, top - kFirstFine + kCoarseSlots)]};
  }

  template <class Kind>
  HR_SHARED Symbol look_up(std::uint32_t window, Kind kind) const {
    if (const Symbol found = look_up_quickly(window); found.packed != 0) return found;
    const auto top = static_cast<int>(window >> kLongestCode);
    for (int i = 0; i < kDropped; ++i) {
      if (top < limits[i])
        return Symbol::make(kShortBits + 1 + i, symbols[(top >> (kDropped - 1 - i)) + offsets[i]], kind);
    }
    return invalid(kind);
  }

  /// Sets every `stride`th entry, from `offset` on.
  template <class Kind>
  HR_SHARED void fill(const HuffmanSpec& spec, Kind kind, int offset, int stride) {
    int ends[kLongestCode];
    int bases[kLongestCode];
    int code = 0;
    int index = 0;
    HR_UNROLL
    for (int i = 0; i < kLongestCode; ++i) {
      bases[i] = index - 2 * code;
      code = 2 * code + spec.counts[i];
      index += spec.counts[i];
      ends[i] = code << (kLongestCode - 1 - i);
      if (offset == 0 && i >= kShortBits) {
        limits[i - kShortBits] = ends[i];
        offsets[i - kShortBits] = bases[i];
      }
    }
    for (int i = offset; i < 256; i += stride) symbols[i] = spec.symbols[i];
    for (int slot = offset; slot < kSlots; slot += stride) {
      const bool fine = slot >= kCoarseSlots;
      const int top = fine ? slot - kCoarseSlots + kFirstFine : slot << kDropped;
      int length = kLongestCode + 1;
      int base = 0;
      HR_UNROLL
      for (int i = kLongestCode - 1; i >= 0; --i) {
        if (top < ends[i]) length = i + 1, base = bases[i];
      }
      const Symbol symbol =
          length > kLongestCode
              ? invalid(kind)
              : Symbol::make(length, spec.symbols[(top >> (kLongestCode - length)) + base], kind);
      slots[slot] = static_cast<std::uint16_t>(fine || length <= kShortBits ? symbol.packed : 0);
    }
  }

  template <class Kind>
  HR_SHARED static Symbol invalid(Kind kind) {
    return Symbol::make(kLongestCode + 1, 0, kind);
  }
};

HR_SHARED std::uint32_t swap_bytes(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

/// The next 64 bits. Fetching them anew for every few symbols leaves no branch in a symbol's work,
/// and the threads of a warp would all wait for any one's branch.
struct Window {
  std::uint32_t high;
  std::uint32_t low;

  /// `words(index)` gives 32 bits, the first in the highest place.
  template <class Words>
  HR_SHARED static Window at(const Words& words, std::uint32_t position) {
    const std::uint32_t index = position / 32;
    const std::uint32_t middle = words(index + 1);
    return {shift_in(words(index), middle, position), shift_in(middle, words(index + 2), position)};
  }

  /// Moves on by the low five bits of `count`.
  HR_SHARED void drop(std::uint32_t count) {
    high = shift_in(high, low, count);
    low = shift_in(low, 0, count);
  }
};

/// The words of unstuffed data, followed by zeros, as libjpeg feeds them after a marker.
struct SegmentWords {
  const std::uint32_t* data;
  std::uint32_t end;

  HR_SHARED std::uint32_t operator()(std::uint32_t index) const {
    return index < end ? swap_bytes(data[index]) : 0;
  }
};

/// One more than the highest index that read_ac() reports.
constexpr int kAcIndices = 2 * kBlockSize;
/// The DC's index, which read_ac() uses for a step that reads nothing.
constexpr int kNoIndex = 0;

/// Reads the AC coefficients from bit `position` on, and calls `put(zigzag index, value)` for each. An
/// index past 63 means 63. It may also put zeros, but only at the DC and where nothing else goes.
template <class Words, class Put>
HR_SHARED void read_ac(const Words& words, std::uint32_t position, const HuffmanTable& table, Put put) {
  constexpr int kSymbolsInWindow = 5;
  for (int index = 0; index < kBlockSize - 1;) {
    Window window = Window::at(words, position);
    const std::uint32_t last_whole = position + 32;
    HR_UNROLL
    for (int i = 0; i < kSymbolsInWindow; ++i) {
      Symbol symbol = i == 0 ? table.look_up(window.high, false) : table.look_up_quickly(window.high);
      if (i > 0 && (index >= kBlockSize - 1 || position > last_whole)) symbol = {0};
      index += symbol.advance();
      put(symbol.packed != 0 ? index : kNoIndex, symbol.value(window.high));
      position += static_cast<std::uint32_t>(symbol.bits());
      window.drop(symbol.packed);
    }
  }
}

}  // namespace headrace::jpeg
