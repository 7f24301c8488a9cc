// The walk of a first DC scan. It has one symbol for each block, so one thread does it.
#pragma once

#include "codecs/jpeg/progressive/job.hpp"

namespace headrace::jpeg::progressive {

/// `tables` has a place for each of the file's components.
template <class Table>
HR_SHARED void walk_dc(const Job job, const Scan scan, const Table* tables) {
  for (std::uint32_t index = scan.first_mcu / scan.mcus_in_segment;; ++index) {
    const std::uint32_t first = index * scan.mcus_in_segment;
    if (first >= scan.stop_mcu) return;
    const std::uint32_t stop = lesser(first + scan.mcus_in_segment, scan.stop_mcu);
    const Segment segment = job.segment(scan, index);
    BitCursor bits(segment.words, segment.first_bit);
    std::uint32_t dc[kMostComponents] = {};
    for (std::uint32_t mcu = first, block = first * scan.mcu_length; mcu < stop; ++mcu) {
      const Note flag = bits.position() > segment.end_bit ? kNoCodes : 0;
      HR_UNROLL
      for (int c = 0; c < kMostComponents; ++c) {
        HR_NO_UNROLL
        for (int i = 0; i < scan.parts[c].across * scan.parts[c].down; ++i, ++block) {
          const std::uint32_t window = bits.peek();
          const Symbol symbol = tables[c].look_up(window, Band{});
          bits.skip(flag == 0 ? symbol.bits() : 0);
          dc[c] += static_cast<std::uint32_t>(symbol.value(window));
          if (mcu >= scan.first_mcu) job.note(scan, block) = (dc[c] << scan.band.shift & 0xFFFF) | flag;
        }
      }
    }
  }
}

}  // namespace headrace::jpeg::progressive
