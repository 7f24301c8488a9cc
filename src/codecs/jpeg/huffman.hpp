// Huffman codes of sequential JPEG: look-up tables, and reading symbols from unstuffed data.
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

/// What a decoder needs to know of a code and the value that follows it.
struct Symbol {
  std::uint32_t packed;

  HR_SHARED static Symbol make(int code_bits, int symbol, bool dc) {
    const int size = symbol & 15;
    const int run = symbol >> 4;
    const int advance = dc ? 1 : size != 0 || run == 15 ? run + 1 : kBlockSize;
    return {static_cast<std::uint32_t>((code_bits + size) | size << 5 | advance << 9)};
  }

  /// The bits of the code and its value together: 1 to 31.
  HR_SHARED int bits() const { return static_cast<int>(packed & 31); }
  /// How far it moves the zigzag index. The end of a block moves it past the last.
  HR_SHARED int advance() const { return static_cast<int>(packed >> 9); }

  /// The coefficient, given the 32 bits that start with the code. It is 0 for a symbol without one.
  HR_SHARED int value(std::uint32_t window) const {
    const int size = static_cast<int>((packed >> 5) & 15);
    const std::uint32_t rest = window << (bits() - size);
    const auto magnitude = static_cast<int>((rest >> 1) >> (31 - size));
    return rest >> 31 != 0 ? magnitude : magnitude + 1 - (1 << size);
  }
};

/// Nearly every symbol takes one look-up. Canonical codes grow longer towards the top of the code
/// space, so the table resolves 10 bits everywhere, and all 16 in the top 1/128.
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

  HR_SHARED Symbol look_up(std::uint32_t window, bool dc) const {
    const auto top = static_cast<int>(window >> kLongestCode);
    const Symbol found{slots[greater(top >> kDropped, top - kFirstFine + kCoarseSlots)]};
    if (found.packed != 0) return found;
    for (int i = 0; i < kDropped; ++i) {
      if (top < limits[i])
        return Symbol::make(kShortBits + 1 + i, symbols[(top >> (kDropped - 1 - i)) + offsets[i]], dc);
    }
    return invalid(dc);
  }

  /// Sets every `stride`th entry, from `offset` on.
  HR_SHARED void fill(const HuffmanSpec& spec, bool dc, int offset, int stride) {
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
              ? invalid(dc)
              : Symbol::make(length, spec.symbols[(top >> (kLongestCode - length)) + base], dc);
      slots[slot] = static_cast<std::uint16_t>(fine || length <= kShortBits ? symbol.packed : 0);
    }
  }

  HR_SHARED static Symbol invalid(bool dc) { return Symbol::make(kLongestCode + 1, 0, dc); }
};

struct TablePair {
  HuffmanTable dc;
  HuffmanTable ac;
};

HR_SHARED std::uint32_t swap_bytes(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

/// Reads bits from a `Words`, which gives 32 of them for an index, the first in the highest place.
/// It fetches a word ahead, so that a load's latency is not part of each symbol's.
template <class Words>
class BitReader {
 public:
  HR_SHARED BitReader(Words words, std::uint32_t position)
      : words_(words),
        position_(position),
        high_(words(position / 32)),
        low_(words(position / 32 + 1)),
        next_(words(position / 32 + 2)) {}

  HR_SHARED std::uint32_t position() const { return position_; }

  /// The next 32 bits.
  HR_SHARED std::uint32_t window() const {
#ifdef __CUDA_ARCH__
    return __funnelshift_l(low_, high_, position_);
#else
    return static_cast<std::uint32_t>(((std::uint64_t{high_} << 32 | low_) << position_ % 32) >> 32);
#endif
  }

  /// Moves on by fewer than 32 bits.
  HR_SHARED void skip(int bits) {
    const std::uint32_t before = position_;
    position_ += static_cast<std::uint32_t>(bits);
    if (((before ^ position_) & 32) != 0) {
      high_ = low_;
      low_ = next_;
      next_ = words_(position_ / 32 + 2);
    }
  }

 private:
  Words words_;
  std::uint32_t position_;
  std::uint32_t high_;
  std::uint32_t low_;
  std::uint32_t next_;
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

/// Reads a block's AC coefficients, and calls `put(zigzag index, value)` for each. An index past 63
/// means 63. It may also put zeros, but only where nothing else goes.
template <class Words, class Put>
HR_SHARED void read_ac(BitReader<Words> reader, const HuffmanTable& table, Put put) {
  for (int index = 0; index < kBlockSize - 1;) {
    const std::uint32_t window = reader.window();
    const Symbol symbol = table.look_up(window, false);
    reader.skip(symbol.bits());
    index += symbol.advance();
    put(index, symbol.value(window));
  }
}

}  // namespace headrace::jpeg
