// Decoding a scan in pieces that start anywhere.
//
// A decoder that starts at a wrong bit reads nonsense, but codes have different lengths, so it soon
// ends a code where the right decoder does, and a little later a block and an MCU. From there on the
// two agree. So each piece is first walked from a guess, and then again from where its predecessor
// ended, for as long as that differs from where it last started. The first piece of a segment has a
// known start, so every round makes at least one more piece right; in a photo, a few make all right.
// (Weissenberger and Schmidt, arXiv 2111.09219.)
#pragma once

#include "codecs/jpeg/strides.hpp"

namespace headrace::jpeg {

/// An odd number of words, so that threads in neighbouring pieces read different banks of shared memory.
constexpr std::uint32_t kPieceWords = 33;
constexpr std::uint32_t kPieceBits = 32 * kPieceWords;

/// A decoder's state at a piece's edge. The state at the start of a segment is 0.
struct PieceState {
  /// Packed states are below this, since an MCU has at most ten blocks.
  static constexpr int kCount = 10 << 11;

  std::uint16_t packed = 0;

  HR_SHARED static PieceState make(std::uint32_t overshoot, int index, int phase) {
    return {static_cast<std::uint16_t>(overshoot | static_cast<std::uint32_t>(index << 5 | phase << 11))};
  }
  /// How many bits of the piece belong to a symbol of the one before.
  HR_SHARED std::uint32_t overshoot() const { return packed & 31U; }
  /// The zigzag index of the next coefficient.
  HR_SHARED int index() const { return (packed >> 5) & 63; }
  /// The block's place in its Cycle.
  HR_SHARED int phase() const { return packed >> 11; }
};

struct PieceEnd {
  PieceState state;
  std::uint16_t blocks = 0;
};

/// A number from 0 to 3 for each block of a repeating sequence.
struct Cycle {
  std::uint32_t values = 0;
  int length = 0;

  HR_SHARED int at(int phase) const { return static_cast<int>((values >> (2 * phase)) & 3); }
  HR_SHARED int after(int phase) const { return phase + 1 == length ? 0 : phase + 1; }
};

/// Follows symbols through blocks. `pairs` says which of `tables` each block uses.
template <class Words>
class Walker {
 public:
  HR_SHARED Walker(Words words, std::uint32_t first_bit, PieceState state, const TablePair* tables,
                   Cycle pairs)
      : words_(words),
        tables_(tables),
        pairs_(pairs),
        position_(first_bit + state.overshoot()),
        index_(state.index()),
        phase_(state.phase()) {}

  HR_SHARED std::uint32_t position() const { return position_; }
  HR_SHARED bool at_dc() const { return index_ == 0; }
  HR_SHARED bool at_mcu() const { return index_ == 0 && phase_ == 0; }
  /// The blocks that have ended so far.
  HR_SHARED std::uint32_t blocks() const { return blocks_; }
  /// The result of a walk that has just reached `edge`.
  HR_SHARED PieceEnd end(std::uint32_t edge) const {
    return {PieceState::make(position_ - edge, index_, phase_), static_cast<std::uint16_t>(blocks_)};
  }

  /// Passes over whole MCUs.
  HR_SHARED void jump(std::uint32_t bits, std::uint32_t blocks) {
    position_ += bits;
    blocks_ += blocks;
  }

  struct Read {
    int value;
    /// The bit after it.
    std::uint32_t end;
  };

  /// Reads one symbol, and then passes over some more of its block that end before `edge`. So a walk
  /// stops at the first symbol from `edge` on, however it has grouped those before.
  HR_SHARED Read step(std::uint32_t edge) {
    const TablePair& pair = tables_[pairs_.at(phase_)];
    Window window = Window::at(words_, position_);
    const Symbol symbol = (at_dc() ? pair.dc : pair.ac).look_up(window.high, at_dc());
    const Read read{symbol.value(window.high), position_ + static_cast<std::uint32_t>(symbol.bits())};
    window.drop(symbol.packed);

    const int room = lesser(static_cast<int>(edge - read.end), 64 - symbol.bits());
    const Progress more = stride(pair.strides, window, index_ + symbol.advance(), greater(room, 0));
    const bool ends = more.index >= kBlockSize;
    position_ = read.end + static_cast<std::uint32_t>(more.bits);
    index_ = ends ? 0 : more.index;
    phase_ = ends ? pairs_.after(phase_) : phase_;
    blocks_ += ends ? 1 : 0;
    return read;
  }

 private:
  Words words_;
  const TablePair* tables_;
  Cycle pairs_;
  std::uint32_t position_;
  int index_;
  int phase_;
  std::uint32_t blocks_ = 0;
};

/// Walks the whole piece that begins at `first_bit`.
template <class Words>
HR_SHARED PieceEnd skim_piece(Words words, std::uint32_t first_bit, PieceState start, const TablePair* tables,
                              Cycle pairs) {
  Walker<Words> walker(words, first_bit, start, tables, pairs);
  const std::uint32_t edge = first_bit + kPieceBits;
  while (walker.position() < edge) walker.step(edge);
  return walker.end(edge);
}

/// A sum of DC differences for each of three components. Like libjpeg's coefficients, they wrap at 16 bits.
struct DcSums {
  // Fields are 21 bits apart, and a carry out of one is cleared before it can reach the next.
  static constexpr std::uint64_t kFields = 0xFFFFULL | 0xFFFFULL << 21 | 0xFFFFULL << 42;
  std::uint64_t packed = 0;

  HR_SHARED static DcSums of(int component, int value) {
    return {std::uint64_t{static_cast<std::uint16_t>(value)} << (21 * component)};
  }
  HR_SHARED std::uint32_t operator[](int component) const {
    return static_cast<std::uint32_t>(packed >> (21 * component)) & 0xFFFF;
  }
  HR_SHARED DcSums operator+(DcSums other) const { return {(packed + other.packed) & kFields}; }
};

/// The part of a scan that one piece lists.
struct PieceRange {
  std::uint32_t first_bit;
  /// Where the segment's data ends. Only its last piece gets there.
  std::uint32_t data_end;
  bool last;
  /// The block that the piece starts in, and the first that is not wanted, counted in the scan.
  std::uint32_t first_block;
  std::uint32_t stop_block;
};

/// Walks a piece from its right start, and calls `found(block, bit of its AC codes, DC sum within the
/// piece)` for each block that starts in it. Gives the sums of the whole piece.
///
/// Where the data ends early, libjpeg finishes the MCU with zero bits and leaves the rest grey.
/// `missing(block)` is called for those. `components` is the cycle of an MCU.
template <class Words, class Found, class Missing>
HR_SHARED DcSums list_blocks(Words words, const PieceRange& range, PieceState start, const TablePair* tables,
                             Cycle pairs, Cycle components, Found found, Missing missing) {
  DcSums sums;
  if (range.first_block >= range.stop_block) return sums;
  Walker<Words> walker(words, range.first_bit, start, tables, pairs);
  const std::uint32_t edge = range.first_bit + (range.last ? INT32_MAX : kPieceBits);
  std::uint32_t block = range.first_block + (walker.at_dc() ? 0 : 1);
  auto place = static_cast<int>(block % static_cast<std::uint32_t>(components.length));
  while (walker.position() < edge && block < range.stop_block) {
    const bool dc = walker.at_dc();
    const std::uint32_t before = walker.position();
    const auto read = walker.step(edge);
    if (!dc) continue;
    if (place == 0 && before > range.data_end) {
      while (block < range.stop_block) missing(block++);
      break;
    }
    const int component = components.at(place);
    sums = sums + DcSums::of(component, read.value);
    found(block++, read.end, sums[component]);
    place = components.after(place);
  }
  return sums;
}

}  // namespace headrace::jpeg
