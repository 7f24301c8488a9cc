#include "codecs/jpeg/progressive/host_walk.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "codecs/jpeg/progressive/walk_dc.hpp"

namespace headrace::jpeg::progressive {
namespace {

// Like a HuffmanTable, but one thread fills it in a microsecond.
class HostTable {
 public:
  void fill(const HuffmanSpec& spec, Band band) {
    spec_ = &spec;
    std::uint16_t* slot = slots_;
    const std::uint8_t* symbol = spec.symbols;
    for (int length = 1; length <= kBits; ++length) {
      for (int i = 0; i < spec.counts[length - 1]; ++i)
        slot = std::fill_n(slot, 1 << (kBits - length), band.symbol(length, *symbol++).packed);
    }
    std::fill(slot, std::end(slots_), 0);
  }

  /// `window` is as wide as any integer, and at least its top 16 bits are the data's.
  template <class Window>
  Symbol look_up(Window window, Band band) const {
    constexpr int kWidth = 8 * sizeof window;
    const Symbol found{slots_[window >> (kWidth - kBits)]};
    return found.packed != 0 ? found : search(static_cast<int>(window >> (kWidth - kLongestCode)), band);
  }

 private:
  static constexpr int kBits = 10;

  [[gnu::noinline, gnu::cold]] Symbol search(int top, Band band) const {
    for (int length = 1, first = 0, before = 0; length <= kLongestCode; ++length) {
      const int count = spec_->counts[length - 1];
      const int rank = (top >> (kLongestCode - length)) - first;
      if (rank < count) return band.symbol(length, spec_->symbols[before + rank]);
      first = 2 * (first + count);
      before += count;
    }
    return HuffmanTable::invalid(band);
  }

  const HuffmanSpec* spec_ = nullptr;
  std::uint16_t slots_[1 << kBits];
};

// For eight coefficients: a byte for each zero, which counts the non-zero ones before it.
struct Pattern {
  std::uint64_t corrections;
  std::uint64_t non_zero;
};

constexpr auto kPatterns = [] {
  std::array<Pattern, 256> patterns{};
  for (unsigned mask = 0; mask < patterns.size(); ++mask) {
    Pattern& pattern = patterns[mask];
    for (unsigned i = 0; i < 8; ++i) {
      if ((mask >> i & 1) == 0) pattern.corrections |= pattern.non_zero << 8 * (i - pattern.non_zero);
      pattern.non_zero += mask >> i & 1;
    }
  }
  return patterns;
}();

// Fills one row as AcWalk does, and gives its last entry.
int count_corrections(Mask mask, Band band, std::uint8_t* row) {
  constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
  const int width = band.last - band.first;
  const Mask padded = mask >> band.first | ~Mask{0} << width;
  int count = 0;
#pragma GCC unroll 8
  for (int index = 0; index < kBlockSize; index += 8) {
    const Pattern& pattern = kPatterns[padded >> index & 255];
    const std::uint64_t corrections = pattern.corrections + count * kEachByte;
    std::memcpy(row + 1 + index - count, &corrections, sizeof corrections);
    count += static_cast<int>(pattern.non_zero);
  }
  const int last_entry = 1 + kBlockSize - count;
  row[last_entry] = static_cast<std::uint8_t>(count - (kBlockSize - width) + (mask >> band.last & 1));
  return last_entry;
}

// 64 bits from the start of the byte that holds `position`.
std::uint64_t bytes_at(const std::uint8_t* data, std::uint32_t position) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, data + position / 8, sizeof bytes);
  return __builtin_bswap64(bytes);
}

// Moves `position` past a block that has codes, and says how many later blocks have none.
template <bool Refines, bool WritesMask>
std::uint32_t walk_block(const std::uint8_t* data, std::uint32_t& position, const HostTable& table, Band band,
                         Mask& mask) {
  std::uint8_t row[kBlockSize + 16];
  const int last_entry = Refines ? count_corrections(mask, band, row) : band.last - band.first + 1;
  // The position, less the block's corrections so far.
  std::uint32_t codes = position;
  std::uint64_t window = bytes_at(data, position) << position % 8;
  Mask found = 0;
  for (int entry = 0;;) {
    const std::uint32_t start = position;
    const Symbol symbol = table.look_up(window, band);
    entry += symbol.advance();
    const int corrections = Refines ? row[lesser(entry, last_entry)] : 0;
    codes += symbol.bits();
    position = codes + corrections;
    if (WritesMask) found |= Mask{symbol.size() != 0} << band.place(band.first - 1 + entry + corrections);
    if (entry >= last_entry) {
      mask |= found;
      if (symbol.advance() <= kBlockSize) return 0;
      return later_blocks_ended(symbol, static_cast<std::uint32_t>(bytes_at(data, start) << start % 8 >> 32));
    }
    // Loading from the last symbol's place keeps the load out of the chain.
    const std::uint32_t shift = position - start / 8 * 8;
    window = bytes_at(data, start) << shift % 64;
    if (shift > 64 - kLongestCode) [[unlikely]]
      window = bytes_at(data, position) << position % 8;
  }
}

template <bool Refines, bool WritesMasks>
void walk_ac(const Job job, const Scan scan, Mask* masks) {
  constexpr std::size_t kLongestBlock = 4 * kBlockSize + 8;
  HostTable table;
  table.fill(*job.specs(scan), scan.band);
  std::vector<std::uint8_t> data;
  for (std::uint32_t block = 0; block < scan.stop_mcu;) {
    // A copy with zeros after it, so that only each block's start must be checked.
    const Segment segment = job.segment(scan, block / scan.mcus_in_segment);
    const std::uint32_t end = segment.end_bit - segment.first_bit;
    data.resize(end / 8 + kLongestBlock);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(segment.words.data) + segment.first_bit / 8;
    std::fill_n(std::copy_n(bytes, end / 8, data.data()), kLongestBlock, 0);

    const std::uint32_t stop = lesser(block + scan.mcus_in_segment, scan.stop_mcu);
    for (std::uint32_t position = 0, ended = 0; block < stop; ++block) {
      const bool has_codes = ended == 0 && position <= end;
      if (block >= scan.first_mcu)
        job.note(scan, block) = (segment.first_bit + position) | (has_codes ? 0 : kNoCodes);
      if (has_codes) {
        ended = walk_block<Refines, WritesMasks>(data.data(), position, table, scan.band, masks[block]);
      } else if (ended > 0) {
        --ended;
        if (Refines) position += count_of(masks[block] & scan.band.mask());
      }
    }
  }
}

void walk_dc_chain(const Job& job) {
  for (int index = 0; index < job.frame().dc_scan_count; ++index) {
    const Scan& scan = job.scan(index);
    if (scan.band.refines) continue;
    HostTable tables[kMostComponents];
    for (int c = 0; c < kMostComponents; ++c) {
      if (scan.parts[c].across > 0) tables[c].fill(job.specs(scan)[c], scan.band);
    }
    walk_dc(job, scan, tables);
  }
}

}  // namespace

void walk_on_host(const Job& job, int chain) {
  if (chain == kDcChain) return walk_dc_chain(job);
  const Plane& plane = job.frame().planes[chain];
  std::vector<Mask> masks(job.scan(plane.first_scan).stop_mcu);
  for (int index = plane.first_scan; index < plane.stop_scan; ++index) {
    const Scan& scan = job.scan(index);
    const auto walk = !scan.band.refines            ? walk_ac<false, true>
                      : index + 1 < plane.stop_scan ? walk_ac<true, true>
                                                    : walk_ac<true, false>;
    walk(job, scan, masks.data());
  }
}

}  // namespace headrace::jpeg::progressive
