// Decoding a block of DEFLATE in pieces, which the GPU's threads do side by side.
//
// A token is a literal, a match or the end of the block. A reader that starts at any bit soon falls in step
// with the true tokens. So each piece is first measured from a guessed start, and again if the piece before
// it ends elsewhere. The sizes then say where each piece's bytes go.
#pragma once

#include "codecs/png/deflate.hpp"

namespace headrace::png {

/// Reads words that go on for kReadAhead after the start of the last token. Loading two for every symbol
/// takes the GPU fewer instructions than keeping them.
class WordBits {
 public:
  static constexpr std::uint32_t kReadAhead = 4;

  HR_SHARED WordBits(const std::uint32_t* words, std::uint32_t position)
      : words_(words), position_(position) {}

  HR_SHARED std::uint32_t peek() const {
    const std::uint32_t* word = words_ + position_ / 32;
#ifdef __CUDA_ARCH__
    return __funnelshift_r(word[0], word[1], position_);
#else
    return static_cast<std::uint32_t>((std::uint64_t{word[1]} << 32 | word[0]) >> position_ % 32);
#endif
  }

  HR_SHARED void skip(int count) { position_ += count; }
  HR_SHARED std::uint32_t position() const { return position_; }

 private:
  const std::uint32_t* words_;
  std::uint32_t position_;
};

/// Finds any code with one load and no branch. Codes of up to `ShortBits` come first among the code points,
/// and are indexed by that many bits. The rest take little room, so each of their points has an entry.
template <Alphabet Letters, int Symbols, int ShortBits>
struct FlatTable {
  static constexpr int kDroppedBits = kLongestCode - ShortBits;

  Symbol entries[(1 << ShortBits) + (Symbols << (kDroppedBits - 1))];

  /// How far the entries of long codes lie before their points.
  HR_SHARED static int offset_of(const Code& code) {
    const int end = code.ends[kLongestCode] == Code::kPoints ? code.ends[ShortBits] : Code::kPoints;
    return end - (end >> kDroppedBits);
  }

  /// Fills every `step`th entry from `first` on.
  HR_SHARED void fill(const Code& code, int first, int step) {
    const int offset = offset_of(code);
    for (int i = first; i + offset < static_cast<int>(Code::kPoints); i += step)
      entries[i] = code.find(Letters, lesser(i << kDroppedBits, i + offset));
  }

  HR_SHARED Symbol find(std::uint32_t window, int offset) const {
    const auto point = static_cast<int>(code_point(window));
    return entries[greater(point >> kDroppedBits, point - offset)];
  }
};

struct FlatTables {
  FlatTable<Alphabet::Literals, kLiteralSymbols, 11> literals;
  FlatTable<Alphabet::Distances, kDistanceSymbols, 9> distances;
};

struct Token {
  /// For a match, that of its distance.
  Symbol symbol;
  std::uint32_t length;
  std::uint32_t distance;

  HR_SHARED bool stops() const { return symbol.is(Symbol::kEnd | Symbol::kInvalid); }
};

struct Piece {
  /// The positions of its first token, and after its last.
  std::uint32_t start;
  std::uint32_t end;
  std::uint32_t bytes;
  /// Symbol::kEnd or Symbol::kInvalid if its last token is one, and else 0.
  std::uint32_t stop;
};

/// Reads the tokens of one block.
class TokenReader {
 public:
  HR_SHARED TokenReader(const std::uint32_t* words, const FlatTables& tables, const Code& literals,
                        const Code& distances)
      : words_(words),
        tables_(tables),
        literal_offset_(tables.literals.offset_of(literals)),
        distance_offset_(tables.distances.offset_of(distances)) {}

  HR_SHARED WordBits bits_at(std::uint32_t position) const { return {words_, position}; }

  HR_SHARED Token read(WordBits& bits) const {
    std::uint32_t window = bits.peek();
    Token token{tables_.literals.find(window, literal_offset_), 1, 0};
    bits.skip(token.symbol.bits());
    if (token.symbol.is(Symbol::kMatch)) {
      token.length = token.symbol.value(window);
      window = bits.peek();
      token.symbol = tables_.distances.find(window, distance_offset_);
      token.distance = token.symbol.value(window);
      bits.skip(token.symbol.bits());
    }
    return token;
  }

  /// Where the first token from `position` on starts, as far as reading from `from` can tell.
  HR_SHARED std::uint32_t guess_start(std::uint32_t from, std::uint32_t position) const {
    WordBits bits = bits_at(from);
    while (bits.position() < position) read(bits);
    return bits.position();
  }

  /// The tokens that start from `start` up to `limit`, unless one stops the block.
  HR_SHARED Piece measure(std::uint32_t start, std::uint32_t limit) const {
    WordBits bits = bits_at(start);
    std::uint32_t bytes = 0;
    Token token{};
    while (bits.position() < limit && !token.stops()) {
      token = read(bits);
      bytes += token.length;
    }
    return {start, bits.position(), bytes - (token.stops() ? 1 : 0),
            token.symbol.word & (Symbol::kEnd | Symbol::kInvalid)};
  }

 private:
  const std::uint32_t* words_;
  const FlatTables& tables_;
  int literal_offset_;
  int distance_offset_;
};

/// A byte of the output before matches are copied: a literal, the distance of a match, or 0 for the same
/// match as in the cell before. The first cell of a row is never 0.
using Cell = std::uint16_t;
constexpr std::uint32_t kLiteralCell = 0xFF00;
constexpr std::uint32_t kCellsInRow = 32;

/// Turns a measured piece into cells, a tile of the output at a time.
class CellWriter {
 public:
  /// The piece makes `bytes` of the output from `first` on.
  HR_SHARED CellWriter(WordBits bits, std::uint32_t first, std::uint32_t bytes)
      : bits_(bits), next_(first), end_(first + bytes) {}

  /// `cells` are zeros, and stand for the output from `first` up to `end`.
  HR_SHARED void write(const TokenReader& reader, Cell* cells, std::uint32_t first, std::uint32_t end) {
    for (end = lesser(end, end_); next_ < end; next_ = lesser(token_end_, (next_ | (kCellsInRow - 1)) + 1)) {
      if (next_ >= token_end_) {
        const Token token = reader.read(bits_);
        token_end_ = next_ + token.length;
        cell_ = token.distance != 0 ? token.distance : kLiteralCell | token.symbol.base();
      }
      cells[next_ - first] = static_cast<Cell>(cell_);
    }
  }

 private:
  WordBits bits_;
  std::uint32_t next_;
  std::uint32_t end_;
  std::uint32_t token_end_ = 0;
  std::uint32_t cell_ = 0;
};

}  // namespace headrace::png
