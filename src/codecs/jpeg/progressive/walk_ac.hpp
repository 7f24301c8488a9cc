// The walk of an AC scan, by a team of 32 threads.
//
// Where a symbol ends depends on where it starts and, in a refinement, on which of its block's coefficients
// are already non-zero. So a start cannot be guessed, as it is for a baseline scan, and the time of a whole
// batch is that of its longest walk. The team therefore prepares two tables, which leave one thread only two
// dependent look-ups for each symbol:
//
//   - the *window*: the symbol that would start at each of the next 1,024 bits;
//   - for each block of a *chunk* of 32: how many correction bits come before each of its zeros.
//
// A `Team` has `each(f)`, which calls `f(member)` on all, and `one(f)`, which gives all the result of one
// call.
#pragma once

#include "codecs/jpeg/progressive/job.hpp"
#include "codecs/jpeg/progressive/near.hpp"

namespace headrace::jpeg::progressive {

constexpr int kTeam = 32;
constexpr std::uint32_t kChunkBlocks = kTeam;

/// All that a team shares. It has no constructor, so that it can be in a GPU's shared memory.
class AcWalk {
 public:
  /// The scan's table must be filled. `reads_masks` and `writes_masks` say that the component has earlier and
  /// later scans.
  template <class Team>
  HR_SHARED void start(Team team, const Job& job, const Scan& scan, bool reads_masks, bool writes_masks) {
    team.each([&](int member) {
      for (std::size_t i = member; i < sizeof table_ / sizeof(Vector); i += kTeam)
        reinterpret_cast<Vector*>(&table_)[i] = reinterpret_cast<const Vector*>(&job.table(scan))[i];
      for (int i = kWindowBits + member; i < kWindowBits + kLongestStep; i += kTeam) window_[i] = kPastWindow;
      if (member > 0) return;
      scan_ = scan;
      reads_masks_ = reads_masks;
      writes_masks_ = writes_masks;
      block_ = segment_stop_ = 0;
      start_segment(job);
    });
  }

  /// Walks the next chunk, from block `first` on. The earlier scans must have passed it, and no later one.
  template <class Team>
  HR_SHARED void walk_chunk(Team team, const Job& job, Mask* masks, std::uint32_t first) {
    const std::uint32_t stop = lesser(first + kChunkBlocks, scan_.stop_mcu);
    team.each([&](int slot) {
      before_[slot] = reads_masks_ && first + slot < stop ? masks[first + slot] : 0;
      found_[slot] = 0;
      if (scan_.band.refines) count_corrections(slot, block_ + ended_ < stop || segment_stop_ < stop);
    });
    while (team.one([&] { return advance(job, first, stop); }))
      team.each([&](int member) { fill_window(member); });
    team.each([&](int slot) {
      const std::uint32_t block = first + slot;
      if (block < stop && writes_masks_) masks[block] = before_[slot] | found_[slot];
      if (block < stop && block >= scan_.first_mcu) job.note(scan_, block) = notes_[slot];
    });
  }

 private:
  /// What a GPU moves at once.
  struct alignas(16) Vector {
    std::uint32_t words[4];
  };

  static constexpr int kWindowBits = 32 * kTeam;
  /// More bits than a symbol and its corrections have.
  static constexpr int kLongestStep = 32 + kBlockSize;
  /// A symbol of no bits and the largest advance.
  static constexpr std::uint16_t kPastWindow = 0xFE00;
  /// An odd number of words, so that the members write to different banks.
  static constexpr int kRow = kBlockSize + 4;
  /// More than any image has.
  static constexpr std::uint32_t kAllBlocks = 1U << 30;

  // A row's entry z is for a block in which z zeros have been passed. At its last entry the block is over.
  HR_SHARED void count_corrections(int slot, bool has_codes) {
    const Band band = scan_.band;
    Mask ahead = (before_[slot] & band.mask()) >> band.first;
    totals_[slot] = static_cast<std::uint8_t>(count_of(ahead));
    if (!has_codes) return;
    int entry = slot * kRow;
    corrections_[entry++] = 0;
    int count = 0;
    for (int index = band.first; index < band.last; ++index, ahead >>= 1) {
      const int non_zero = static_cast<int>(ahead & 1);
      corrections_[entry] = static_cast<std::uint8_t>(count);
      count += non_zero;
      entry += 1 - non_zero;
    }
    corrections_[entry] = totals_[slot];
    row_lengths_[slot] = static_cast<std::uint8_t>(entry - slot * kRow);
  }

  HR_SHARED void fill_window(int member) {
    constexpr int kTogether = sizeof(Vector) / sizeof(std::uint16_t);
    const std::uint32_t high = words_[member] = segment_.words(window_start_ / 32 + member);
    const std::uint32_t low = segment_.words(window_start_ / 32 + member + 1);
    if (member == kTeam - 1) words_[kTeam] = low;
    HR_NO_UNROLL
    for (int first = 0; first < 32; first += kTogether) {
      Vector symbols{};
      std::uint32_t least = ~0U;
      HR_UNROLL
      for (int i = 0; i < kTogether; ++i) {
        const std::uint32_t packed = table_.look_up_quickly(shift_in(high, low, first + i)).packed;
        symbols.words[i / 2] |= packed << (i % 2 * 16);
        least = lesser(least, packed);
      }
      std::uint16_t* out = window_ + (32 * member + first);
      *reinterpret_cast<Vector*>(out) = symbols;
      HR_NO_UNROLL
      for (int i = 0; least == 0 && i < kTogether; ++i) {
        if (out[i] == 0)
          out[i] =
              static_cast<std::uint16_t>(table_.look_up(shift_in(high, low, first + i), scan_.band).packed);
      }
    }
  }

  HR_SHARED void start_segment(const Job& job) {
    segment_ = job.segment(scan_, block_ / scan_.mcus_in_segment);
    segment_stop_ += scan_.mcus_in_segment;
    position_ = segment_.first_bit;
    window_start_ = position_ - kWindowBits;
    passed_ = 0;
    ended_ = 0;
  }

  // Goes on to the end of the chunk, or says that the window must first be filled.
  HR_SHARED bool advance(const Job& job, std::uint32_t first, std::uint32_t stop) {
    while (block_ < stop) {
      if (block_ == segment_stop_) start_segment(job);
      if (passed_ == 0 && position_ > segment_.end_bit) ended_ = kAllBlocks;
      const auto slot = static_cast<int>(block_ - first);
      const auto stop_slot = static_cast<int>(lesser(stop, segment_stop_) - first);
      if (ended_ > 0) {
        block_ = first + pass_ended_blocks(slot, stop_slot);
      } else if (position_ - window_start_ >= kWindowBits) {
        window_start_ = position_ / 32 * 32;
        return true;
      } else if (!scan_.band.refines) {
        block_ = first + read_symbols<false, true>(slot, stop_slot);
      } else {
        block_ = first + (writes_masks_ ? read_symbols<true, true>(slot, stop_slot)
                                        : read_symbols<true, false>(slot, stop_slot));
      }
    }
    return false;
  }

  // This and the next give the slot at which they stop.
  HR_SHARED int pass_ended_blocks(int slot, int stop_slot) {
    const int count = lesser(stop_slot - slot, static_cast<int>(ended_));
    const bool refines = scan_.band.refines;
    std::uint32_t position = position_;
    for (int i = slot; i < slot + count; ++i) {
      notes_[i] = position | kNoCodes;
      position += refines ? totals_[i] : 0;
    }
    position_ = position;
    ended_ -= count;
    return slot + count;
  }

  // The serial chain. Each symbol's successor is fetched before any branch, which then costs no time. A first
  // scan is like a refinement of blocks that are all zeros.
  template <bool Refines, bool WritesMasks>
  HR_SHARED int read_symbols(int slot, int stop_slot) {
    constexpr int kStep = sizeof window_[0];
    const Band band = scan_.band;
    const std::uint32_t start = window_start_;
    const NearAddress window = near_address(window_);
    const auto bit_of = [&](NearAddress place) { return static_cast<std::uint32_t>(place - window) / kStep; };
    const auto corrections_at = [](NearAddress entry) {
      return Refines ? static_cast<int>(read_near<std::uint8_t>(entry)) : 0;
    };
    const auto length_of_row = [&](int block) {
      return Refines ? static_cast<int>(read_near<std::uint8_t>(near_address(row_lengths_) + block))
                     : band.last - band.first + 1;
    };
    // A block that starts after this needs another window, or is past the data.
    const NearAddress limit =
        window + kStep * clamped(static_cast<int>(segment_.end_bit - start), -1, kWindowBits - 1);
    NearAddress row = Refines ? near_address(corrections_) + slot * kRow : 0;
    NearAddress entry = row + passed_;
    NearAddress last_entry = row + length_of_row(slot);
    NearAddress place = window + kStep * static_cast<int>(position_ - start);
    // The same, less the block's corrections so far.
    NearAddress codes = place - kStep * corrections_at(entry);
    Mask found = found_[slot];
    if (passed_ == 0) notes_[slot] = position_;
    for (Symbol symbol{read_near<std::uint16_t>(place)};;) {
      const int next_length = length_of_row(slot + 1);
      // Where the latest symbol started, and the entry that it reached.
      NearAddress last_place = 0;
      NearAddress left = 0;
      NearAddress reached = 0;
      do {
        last_place = place;
        left = entry;
        reached = entry + symbol.advance();
        entry = lesser(reached, last_entry);
        const int corrections = corrections_at(entry);
        const bool has_value = symbol.size() != 0;
        codes += kStep * symbol.bits();
        place = codes + kStep * corrections;
        symbol = {read_near<std::uint16_t>(place)};
        if (WritesMasks && has_value)
          found |= Mask{1} << band.place(band.first - 1 + static_cast<int>(reached - row) + corrections);
      } while (reached < last_entry);
      if (WritesMasks) found_[slot] = found;

      if (reached - left > kBlockSize) {
        const std::uint32_t bit = bit_of(last_place);
        symbol = {window_[bit]};
        if (symbol.packed == kPastWindow) {
          passed_ = static_cast<int>(left - row);
          position_ = start + bit;
          return slot;
        }
        ended_ = later_blocks_ended(symbol, shift_in(words_[bit / 32], words_[bit / 32 + 1], bit));
        stop_slot = slot + 1;
      }
      if (++slot == stop_slot || place > limit) break;
      notes_[slot] = start + bit_of(place);
      codes = place;
      entry = row += Refines ? kRow : 0;
      last_entry = row + next_length;
      found = 0;
    }
    passed_ = 0;
    position_ = start + bit_of(place);
    return slot;
  }

  HuffmanTable table_;
  alignas(16) std::uint16_t window_[kWindowBits + kLongestStep];
  std::uint32_t words_[kTeam + 1];
  std::uint32_t window_start_;

  std::uint8_t corrections_[kChunkBlocks * kRow];
  std::uint8_t totals_[kChunkBlocks];
  std::uint8_t row_lengths_[kChunkBlocks + 1];
  /// The coefficients that are non-zero before this scan, and those that it sets.
  Mask before_[kChunkBlocks];
  Mask found_[kChunkBlocks];
  Note notes_[kChunkBlocks];

  Scan scan_;
  bool reads_masks_;
  bool writes_masks_;
  Segment segment_;
  std::uint32_t segment_stop_;
  std::uint32_t block_;
  std::uint32_t position_;
  /// The zeros that the block's symbols have passed.
  int passed_;
  /// How many blocks from `block_` on have no codes.
  std::uint32_t ended_;
};

}  // namespace headrace::jpeg::progressive
