// DEFLATE's headers and Huffman codes (RFC 1950 and 1951), for the host and the GPU.
//
// Pillow inflates with zlib, so all that zlib refuses is refused here.
//
// `Bits` is a reader whose peek() gives at least 32 bits, the next one lowest, and whose skip() moves on.
#pragma once

#include "core/portable.hpp"

namespace headrace::png {

constexpr int kLongestCode = 15;
constexpr int kLiteralSymbols = 288;
constexpr int kDistanceSymbols = 32;
constexpr int kEndOfBlock = 256;
constexpr std::uint32_t kLongestMatch = 258;
constexpr std::uint32_t kLongestDistance = 32768;
constexpr std::uint32_t kAdlerModulus = 65521;

/// The code in which a block gives the lengths of its other two.
constexpr int kLengthSymbols = 19;
constexpr int kLongestLengthCode = 7;

template <class Bits>
HR_SHARED std::uint32_t take_bits(Bits& bits, int count) {
  const auto value = static_cast<std::uint32_t>(bits.peek()) & ((1U << count) - 1);
  bits.skip(count);
  return value;
}

HR_SHARED std::uint32_t reversed_bits(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __brev(word);
#else
  word = (word & 0x55555555) << 1 | (word >> 1 & 0x55555555);
  word = (word & 0x33333333) << 2 | (word >> 2 & 0x33333333);
  return __builtin_bswap32((word & 0x0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F));
#endif
}

/// The next bits as a number of kLongestCode bits, the first highest, which is how codes are ordered.
HR_SHARED std::uint32_t code_point(std::uint32_t window) {
  return reversed_bits(window) >> (32 - kLongestCode);
}

/// What a code stands for, as an entry of a table.
struct Symbol {
  enum Kind : std::uint32_t { kLiteral = 0, kMatch = 1 << 5, kEnd = 1 << 6, kInvalid = 1 << 7 };

  std::uint32_t word;

  HR_SHARED static Symbol of(Kind kind, int code_bits, int extra_bits = 0, int base = 0) {
    return {kind | static_cast<std::uint32_t>((code_bits + extra_bits) | code_bits << 8 | base << 16)};
  }

  HR_SHARED bool is_literal() const { return !is(kMatch | kEnd | kInvalid); }
  HR_SHARED bool is(std::uint32_t kinds) const { return (word & kinds) != 0; }
  /// Those of the code, and the extra ones after it.
  HR_SHARED int bits() const { return static_cast<int>(word & 31); }
  HR_SHARED std::uint32_t base() const { return word >> 16; }
  /// A match's length or distance, given the bits from the code on.
  HR_SHARED std::uint32_t value(std::uint32_t window) const {
    return base() + ((window & ((1U << bits()) - 1)) >> (word >> 8 & 31));
  }
};

enum class Alphabet : std::uint8_t { Lengths, Literals, Distances };

HR_SHARED Symbol symbol_of(Alphabet alphabet, int index, int code_bits) {
  if (alphabet == Alphabet::Distances) {
    if (index >= 30) return Symbol::of(Symbol::kInvalid, code_bits);
    const int extra = greater(index / 2 - 1, 0);
    return Symbol::of(Symbol::kMatch, code_bits, extra, 1 + ((index - 2 * extra) << extra));
  }
  if (index < kEndOfBlock) return Symbol::of(Symbol::kLiteral, code_bits, 0, index);
  if (index == kEndOfBlock) return Symbol::of(Symbol::kEnd, code_bits);
  if (index > 285) return Symbol::of(Symbol::kInvalid, code_bits);
  if (index == 285) return Symbol::of(Symbol::kMatch, code_bits, 0, kLongestMatch);
  const int place = index - kEndOfBlock - 1;
  const int extra = greater(place / 4 - 1, 0);
  return Symbol::of(Symbol::kMatch, code_bits, extra, 3 + ((place - 4 * extra) << extra));
}

/// A canonical Huffman code. Each array but `sorted` is indexed by the length of a code.
struct Code {
  static constexpr std::uint32_t kPoints = 1U << kLongestCode;

  std::uint16_t counts[kLongestCode + 1];
  /// Where the symbols of a length start in `sorted`.
  std::uint16_t firsts[kLongestCode + 1];
  /// The code_point() at which the codes of a length end.
  std::uint16_t ends[kLongestCode + 1];
  std::uint16_t sorted[kLiteralSymbols];

  /// Sets `firsts` and `ends` from `counts`, and says whether the code is allowed. It must be complete,
  /// except that literals and distances may have just one code of one bit, or none.
  HR_SHARED bool lay_out(Alphabet alphabet) {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    ends[0] = 0;
    for (int length = 1; length <= kLongestCode; ++length) {
      const std::uint32_t count = counts[length];
      end += count << (kLongestCode - length);
      firsts[length] = static_cast<std::uint16_t>(first);
      ends[length] = static_cast<std::uint16_t>(end);
      first += count;
    }
    return end == kPoints || (alphabet != Alphabet::Lengths && first <= 1 && first == counts[1]);
  }

  /// All of the above, by one thread.
  HR_SHARED bool build(Alphabet alphabet, const std::uint8_t* lengths, int count) {
    std::uint16_t placed[kLongestCode + 1] = {};
    for (std::uint16_t& of_length : counts) of_length = 0;
    for (int i = 0; i < count; ++i) ++counts[lengths[i]];
    if (!lay_out(alphabet)) return false;
    for (int i = 0; i < count; ++i) {
      if (lengths[i] != 0) sorted[firsts[lengths[i]] + placed[lengths[i]]++] = static_cast<std::uint16_t>(i);
    }
    return true;
  }

  /// The symbol whose code starts a code_point().
  HR_SHARED Symbol find(Alphabet alphabet, std::uint32_t point) const {
    if (point >= ends[kLongestCode]) return Symbol::of(Symbol::kInvalid, 1);
    int shorter = 0;
    HR_UNROLL
    for (int step = 8; step > 0; step /= 2) shorter += point >= ends[shorter + step] ? step : 0;
    const std::uint32_t place = (point - ends[shorter]) >> (kLongestCode - shorter - 1);
    return symbol_of(alphabet, sorted[firsts[shorter + 1] + place], shorter + 1);
  }
};

/// Takes the two bytes that start a stream, and says whether they name DEFLATE without a dictionary.
template <class Bits>
HR_SHARED bool read_stream_header(Bits& bits) {
  const std::uint32_t method = take_bits(bits, 8);
  const std::uint32_t flags = take_bits(bits, 8);
  return (method & 0x8F) == 8 && (flags & 0x20) == 0 && (method << 8 | flags) % 31 == 0;
}

/// Takes the Adler-32 that follows the last block.
template <class Bits>
HR_SHARED std::uint32_t read_checksum(Bits& bits) {
  bits.skip(static_cast<int>(-bits.position() % 8));
  std::uint32_t checksum = 0;
  for (int i = 0; i < 4; ++i) checksum = checksum << 8 | take_bits(bits, 8);
  return checksum;
}

HR_SHARED std::uint8_t fixed_code_length(int index) {
  if (index >= kLiteralSymbols) return 5;
  return index < 144 ? 8 : index < 256 ? 9 : index < 280 ? 7 : 8;
}

/// One symbol of the code for lengths, with its extra bits: `count` equal lengths.
struct alignas(4) LengthRun {
  /// In place of a length: the same as the one before.
  static constexpr std::uint8_t kRepeat = 0xFF;

  std::uint8_t bits;
  std::uint8_t count;
  std::uint8_t length;

  /// The run that starts `window`. `table` gives the symbol that kLongestLengthCode bits start.
  HR_SHARED static LengthRun at(std::uint32_t window, const Symbol* table) {
    const Symbol symbol = table[window % (1U << kLongestLengthCode)];
    const std::uint32_t index = symbol.base();
    const int extra = index < 16 ? 0 : index == 16 ? 2 : index == 17 ? 3 : 7;
    const std::uint32_t count = (index < 16   ? 1
                                 : index < 18 ? 3
                                              : 11) +
                                (window >> symbol.bits()) % (1U << extra);
    return {static_cast<std::uint8_t>(symbol.bits() + extra), static_cast<std::uint8_t>(count),
            static_cast<std::uint8_t>(index < 16    ? index
                                      : index == 16 ? kRepeat
                                                    : 0)};
  }
};

/// What a block says before its data.
struct BlockHeader {
  enum Type : std::uint8_t { kStored, kFixed, kDynamic, kInvalid };

  bool is_last;
  Type type;
  std::uint32_t stored_bytes;
  int literal_count;
  int distance_count;
  std::uint8_t length_lengths[kLengthSymbols];
  /// Those of the literals' codes, and right after them the distances'.
  std::uint8_t lengths[kLiteralSymbols + kDistanceSymbols];

  /// Reads all but `lengths`.
  template <class Bits>
  HR_SHARED void read_start(Bits& bits) {
    is_last = take_bits(bits, 1) != 0;
    type = static_cast<Type>(take_bits(bits, 2));
    literal_count = kLiteralSymbols;
    distance_count = kDistanceSymbols;
    if (type == kStored) {
      bits.skip(static_cast<int>(-bits.position() % 8));
      stored_bytes = take_bits(bits, 16);
      if ((stored_bytes ^ take_bits(bits, 16)) != 0xFFFF) type = kInvalid;
    }
    if (type != kDynamic) return;
    literal_count = 257 + static_cast<int>(take_bits(bits, 5));
    distance_count = 1 + static_cast<int>(take_bits(bits, 5));
    const int given = 4 + static_cast<int>(take_bits(bits, 4));
    constexpr int kOrder[kLengthSymbols] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    HR_UNROLL
    for (int i = 0; i < kLengthSymbols; ++i)
      length_lengths[kOrder[i]] = static_cast<std::uint8_t>(i < given ? take_bits(bits, 3) : 0);
    if (literal_count > 286 || distance_count > 30) type = kInvalid;
  }

  /// Stores the first of the `lengths` of each run of a dynamic block, and says whether the runs fit.
  template <class NextRun>
  HR_SHARED bool start_runs(NextRun next_run) {
    const int count = literal_count + distance_count;
    int i = 0;
    while (i < count) {
      const LengthRun run = next_run();
      lengths[i] = run.length;
      i += run.count;
    }
    return i == count && lengths[0] != LengthRun::kRepeat;
  }
};

}  // namespace headrace::png
