// Reading one block's coefficients from each of its scans, once those have been walked.
#pragma once

#include "codecs/jpeg/progressive/job.hpp"

namespace headrace::jpeg::progressive {

/// The DC of block (x, y) of component `c`, in its low 16 bits.
HR_SHARED std::uint32_t read_dc(const Job& job, int c, unsigned x, unsigned y) {
  std::uint32_t dc = 0;
  for (int index = 0; index < job.frame().dc_scan_count; ++index) {
    const Scan& scan = job.scan(index);
    const auto across = static_cast<unsigned>(scan.parts[c].across);
    const auto down = static_cast<unsigned>(scan.parts[c].down);
    if (across == 0) continue;
    const std::uint32_t mcu = y / down * scan.mcus_across + x / across;
    const std::uint32_t in_mcu = scan.parts[c].first + y % down * across + x % across;
    if (scan.band.refines) {
      // Each block has one plain bit, so there was nothing to walk.
      const Segment segment = job.segment(scan, mcu / scan.mcus_in_segment);
      const std::uint32_t bit = segment.first_bit + mcu % scan.mcus_in_segment * scan.mcu_length + in_mcu;
      dc |= segment.words(bit / 32) << bit % 32 >> 31 << scan.band.shift;
    } else if (const Note note = job.note(scan, mcu * scan.mcu_length + in_mcu); (note & kNoCodes) == 0) {
      dc = note;
    }
  }
  return dc;
}

/// `coefficient(zigzag index)` gives a reference to a uint16_t, which starts as zero.
template <class Coefficient>
class AcReader {
 public:
  HR_SHARED explicit AcReader(Coefficient coefficient) : coefficient_(coefficient) {}

  HR_SHARED Mask non_zero() const { return non_zero_; }

  /// Adds what a scan has for block (x, y). The scans must come in the order of the file.
  HR_SHARED void read(const Job& job, const Scan& scan, const HuffmanTable& table, unsigned x, unsigned y) {
    const Band band = scan.band;
    const std::uint32_t block = y * scan.mcus_across + x;
    const Note note = job.note(scan, block);
    const bool has_codes = (note & kNoCodes) == 0;
    const Segment segment = job.segment(scan, block / scan.mcus_in_segment);
    const std::uint32_t start = note & ~kNoCodes;
    if (start > segment.end_bit || !(has_codes || band.refines)) return;
    const BitCursor bits(segment.words, start);
    band.refines ? refine(bits, table, band, has_codes) : read_first(bits, table, band);
  }

 private:
  HR_SHARED void put(int index, int value, Band band) {
    const int place = band.place(index);
    coefficient_(place) = static_cast<std::uint16_t>(static_cast<std::uint32_t>(value) << band.shift);
    non_zero_ |= Mask{1} << place;
  }

  HR_SHARED void read_first(BitCursor bits, const HuffmanTable& table, Band band) {
    for (int index = band.first - 1; index < band.last;) {
      const std::uint32_t window = bits.peek();
      const Symbol symbol = table.look_up(window, band);
      bits.skip(symbol.bits());
      index += symbol.advance();
      if (symbol.size() != 0) put(index, symbol.value(window), band);
    }
  }

  // The corrections are gathered and applied afterwards, since a GPU's threads would wait for each other's
  // inner loops.
  HR_SHARED void refine(BitCursor bits, const HuffmanTable& table, Band band, bool has_codes) {
    const Mask corrected = non_zero_ & band.mask();
    Mask ahead = corrected;
    Mask zeros = ~non_zero_ & band.mask();
    std::uint64_t corrections = 0;
    const auto pass = [&](Mask passed) {
      ahead ^= passed;
      for (int left = count_of(passed); left > 0; left -= 31) {
        const int count = lesser(left, 31);
        corrections = corrections << count | shift_in(0, bits.peek(), count);
        bits.skip(count);
      }
    };
    for (int index = 0; has_codes && index < band.last;) {
      const std::uint32_t window = bits.peek();
      const Symbol symbol = table.look_up(window, band);
      bits.skip(symbol.bits());
      if (symbol.advance() >= kBlockSize) break;
      for (int i = 1; i < symbol.advance(); ++i) zeros &= zeros - 1;
      const Mask below = ~zeros & (zeros - 1);
      zeros &= zeros - 1;
      index = count_of(below);
      pass(ahead & below);
      if (symbol.size() != 0) put(index, symbol.value(window), band);
    }
    pass(ahead);
    correct(corrected, corrections, 1U << band.shift);
  }

  // The lowest of `corrections` is for the highest of `indices`.
  HR_SHARED void correct(Mask indices, std::uint64_t corrections, std::uint32_t bit) {
    for (; corrections != 0; corrections >>= 1) {
      const int index = highest_of(indices);
      indices ^= Mask{1} << index;
      const std::uint32_t value = coefficient_(index);
      if ((corrections & 1) != 0 && (value & bit) == 0)
        coefficient_(index) = static_cast<std::uint16_t>(value < 0x8000 ? value + bit : value - bit);
    }
  }

  Coefficient coefficient_;
  Mask non_zero_ = 0;
};

}  // namespace headrace::jpeg::progressive
