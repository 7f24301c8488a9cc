// Decoding pieces of a scan whose Huffman codes resynchronise slowly or never (see pieces.hpp).
//
// In a flat or regular area the data repeats, so a decoder that starts at a wrong bit can repeat its mistake
// to the end. In noise, blocks have no end-of-block code, which is what usually brings such a decoder back.
#pragma once

#include "codecs/jpeg/pieces.hpp"

namespace headrace::jpeg {

/// For how many bits, at least, the data at `later` repeats that at `earlier`. It looks no further than
/// `edge`.
template <class Words>
HR_SHARED std::uint32_t repeated_bits(const Words& words, std::uint32_t earlier, std::uint32_t later,
                                      std::uint32_t edge) {
  std::uint32_t bits = 0;
  while (later + bits < edge &&
         Window::at(words, earlier + bits).high == Window::at(words, later + bits).high)
    bits += 32;
  return lesser(bits, edge - later);
}

/// Gives what skim_piece() does. It jumps over MCUs that repeat, of which a flat piece has a hundred.
template <class Words>
HR_SHARED PieceEnd skim_flat_piece(Words words, std::uint32_t first_bit, PieceState start,
                                   const TablePair* tables, Cycle pairs) {
  constexpr std::uint32_t kLongestPeriod = 128;
  Walker<Words> walker(words, first_bit, start, tables, pairs);
  const std::uint32_t edge = first_bit + kPieceBits;
  // Where an earlier MCU started. The initial value is too far back to be taken for a period.
  std::uint32_t mark = first_bit - 2 * kLongestPeriod;
  std::uint32_t blocks_at_mark = 0;
  for (; walker.position() < edge; walker.step(edge)) {
    if (!walker.at_mcu()) continue;
    const std::uint32_t period = walker.position() - mark;
    if (period <= kLongestPeriod) {
      const std::uint32_t times = repeated_bits(words, mark, walker.position(), edge) / period;
      if (times == 0) continue;
      walker.jump(times * period, times * (walker.blocks() - blocks_at_mark));
      if (walker.position() == edge) break;
    }
    mark = walker.position();
    blocks_at_mark = walker.blocks();
  }
  return walker.end(edge);
}

/// A block has at most 64 symbols, each of a code and 15 bits.
constexpr std::uint32_t kLongestBlock = kBlockSize * (kLongestCode + 15);

/// Calls `found(state)` with each state in which the piece at `edge` could start, supposing that the last
/// block before it begins at `bit`. That is true of one of the kLongestBlock bits before the edge, so trying
/// them all is sure to find the right state. Wrong readings merge, which leaves only tens or hundreds of
/// states.
template <class Words, class Found>
HR_SHARED void states_after(Words words, std::uint32_t bit, std::uint32_t edge, const TablePair* tables,
                            int pair_count, Cycle pairs, Found found) {
  for (int pair = 0; pair < pair_count; ++pair) {
    Walker<Words> walker(words, bit, {}, tables + pair, {0, 1});
    while (walker.position() < edge && walker.blocks() == 0) walker.step(edge);
    if (walker.position() < edge) continue;
    const PieceEnd end = walker.end(edge);
    for (int phase = 0; phase < pairs.length; ++phase) {
      if (pairs.at(phase) != pair) continue;
      found(PieceState::make(end.state.overshoot(), end.state.index(),
                             end.blocks == 0 ? phase : pairs.after(phase)));
    }
  }
}

}  // namespace headrace::jpeg
