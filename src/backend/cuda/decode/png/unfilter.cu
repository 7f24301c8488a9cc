// From filtered rows to pixels, as a wavefront. A unit needs its left and upper neighbours, so each thread
// takes a row, and stays one step of four units behind the thread above. A tall image takes several bands of
// rows.
#include "backend/cuda/decode/png/items.hpp"
#include "backend/cuda/pixels/block.cuh"
#include "codecs/png/filters.hpp"

namespace headrace::cuda {

using Units = std::uint32_t[kQuad];

/// Reads a row that starts at any byte in aligned words, well before they are needed.
template <int UnitBytes>
class FilteredRow {
 public:
  HR_DEVICE FilteredRow(Address start, bool drops_low_bytes)
      : next_(start / 4 * 4),
        shift_(static_cast<unsigned>(start % 4 * 8)),
        drops_(UnitBytes > 4 || (UnitBytes == 4 && drops_low_bytes)) {
    words_[UnitBytes] = __ldg(pointer_to<const std::uint32_t>(next_));
    load();
    advance();
  }

  /// Moves `units` a step on.
  HR_DEVICE void advance() {
    std::uint32_t aligned[UnitBytes + 1] = {};
    HR_UNROLL
    for (int i = 0; i < UnitBytes; ++i) aligned[i] = __funnelshift_r(words_[i], words_[i + 1], shift_);
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i) {
      const int word = i * UnitBytes / 4;
      const unsigned selector =
          (drops_ ? 0x6420 : 0x3210) + (UnitBytes == 6 ? 0x0111 : 0x1111) * (i * UnitBytes % 4);
      units[i] = __byte_perm(aligned[word], aligned[word + 1], selector);
    }
    load();
  }

  /// Each holds the bytes that Pillow keeps. The others are independent, and never unfiltered.
  Units units;

 private:
  HR_DEVICE void load() {
    words_[0] = words_[UnitBytes];
    HR_UNROLL
    for (int i = 1; i <= UnitBytes; ++i) words_[i] = __ldg(pointer_to<const std::uint32_t>(next_) + i);
    next_ += 4 * UnitBytes;
  }

  Address next_;
  unsigned shift_;
  bool drops_;
  std::uint32_t words_[UnitBytes + 1];
};

/// Stores the quads of a step that touch the region. `row` is the address of the row's pixel 0.
template <int UnitBytes>
HR_DEVICE void store_units(const UnfilterItem& item, Address row, int step, const Units& units) {
  const png::Header& header = item.header;
  const auto store = [&](int x, auto pixel) {
    if (x + kQuad > item.region.x && x < right(item.region))
      *pointer_to<uint4>(row + sizeof(std::uint32_t) * x) =
          make_uint4(pixel(0), pixel(1), pixel(2), pixel(3));
  };
  if (header.depth == 8) return store(step * kQuad, [&](int i) { return units[i]; });
  if (UnitBytes > 1) return store(step * kQuad, [&](int i) { return header.wide_pixel(units[i]); });
  const std::uint32_t bytes =
      __byte_perm(__byte_perm(units[0], units[1], 0x40), __byte_perm(units[2], units[3], 0x40), 0x5410);
  const int count = 32 / header.depth;
  for (int first = 0; first < count; first += kQuad) {
    store(step * count + first, [&](int i) {
      return header.narrow_pixel(byte_of(bytes, (first + i) * header.depth / 8), first + i);
    });
  }
}

/// `left` and `corner` are the neighbours of the first unit, and become those of the next step's.
HR_DEVICE void unfilter_units(int filter, Units& units, uint4 upper, std::uint32_t& left,
                              std::uint32_t& corner) {
  const std::uint32_t above[] = {corner, upper.x, upper.y, upper.z, upper.w};
  if (filter == png::kPaeth) {
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i)
      left = units[i] = png::each_sum(units[i], png::each_paeth(left, above[i + 1], above[i]));
  } else {
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i)
      left = units[i] = png::each_sum(units[i], png::each_mean(filter, left, above[i + 1]));
  }
  corner = upper.w;
}

/// `handed` has two quads for each thread, which it writes in turn for the thread below.
template <int UnitBytes>
HR_DEVICE void unfilter_band(const UnfilterItem& item, int top, uint4* handed) {
  const int steps = item.steps();
  const int threads = static_cast<int>(blockDim.x);
  const int height = lesser(threads, bottom(item.region) - top);
  const int y = top + lesser(thread(), height - 1);
  const Address start = item.rows + static_cast<Address>(y) * item.row_bytes;
  const int filter = *pointer_to<const std::uint8_t>(start);
  const Address pixels = item.pixels.at(0, y);
  FilteredRow<UnitBytes> row(start + 1, item.header.drops_low_bytes());
  const auto last_row = [&](int step) { return pointer_to<uint4>(item.last_row + sizeof(uint4) * step); };
  const bool follows_band = thread() == 0 && top > 0;
  uint4 from_last_band = follows_band ? *last_row(0) : uint4{};
  std::uint32_t left = 0;
  std::uint32_t corner = 0;
  for (int turn = 0; turn < steps + height - 1; ++turn) {
    const int step = thread() < height ? turn - thread() : -1;
    if (step >= 0 && step < steps) {
      const uint4 upper = thread() > 0 ? handed[(turn + 1) % 2 * threads + thread() - 1] : from_last_band;
      unfilter_units(filter, row.units, upper, left, corner);
      const uint4 made = make_uint4(row.units[0], row.units[1], row.units[2], row.units[3]);
      handed[turn % 2 * threads + thread()] = made;
      if (thread() == threads - 1) *last_row(step) = made;
      if (y >= item.region.y) store_units<UnitBytes>(item, pixels, step, row.units);
      if (step + 1 < steps) row.advance();
      if (step + 1 < steps && follows_band) from_last_band = *last_row(step + 1);
    }
    __syncthreads();
  }
}

HR_KERNEL(kMostUnfilterThreads) hr_unfilter(const Launch<UnfilterItem> launch) {
  const UnfilterItem item = own_item(launch);
  auto* handed = reinterpret_cast<uint4*>(dynamic_shared());
  for (int top = 0; top < bottom(item.region); top += static_cast<int>(blockDim.x)) {
    switch (item.header.unit_bytes()) {
      case 1: unfilter_band<1>(item, top, handed); break;
      case 2: unfilter_band<2>(item, top, handed); break;
      case 3: unfilter_band<3>(item, top, handed); break;
      case 4: unfilter_band<4>(item, top, handed); break;
      case 6: unfilter_band<6>(item, top, handed); break;
      default: unfilter_band<8>(item, top, handed);
    }
  }
}

}  // namespace headrace::cuda
