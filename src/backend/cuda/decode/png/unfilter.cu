// From filtered rows to pixels, as a wavefront. A unit needs its left and upper neighbours, so each thread
// takes a row, and stays one step of four units behind the thread above. A tall image takes several bands of
// rows.
#include "backend/cuda/decode/png/items.hpp"
#include "backend/cuda/pixels/block.cuh"
#include "codecs/png/filters.hpp"

namespace headrace::cuda {

using Units = std::uint32_t[kQuad];

/// Reads a row that starts at any byte in aligned words, a step before they are needed.
template <int UnitBytes>
class FilteredRow {
 public:
  HR_DEVICE explicit FilteredRow(Address start)
      : next_(pointer_to<const std::uint32_t>(start / 4 * 4)), shift_(static_cast<unsigned>(start % 4 * 8)) {
    words_[UnitBytes] = *next_++;
    advance();
  }

  /// The next units, each as the bytes that Pillow keeps. The others are independent, and never unfiltered.
  HR_DEVICE void read(bool drops_low_bytes, Units& units) {
    std::uint32_t aligned[UnitBytes + 2] = {};
    HR_UNROLL
    for (int i = 0; i < UnitBytes; ++i) aligned[i] = __funnelshift_r(words_[i], words_[i + 1], shift_);
    advance();
    const bool drops = UnitBytes > 4 || (UnitBytes == 4 && drops_low_bytes);
    HR_UNROLL
    for (int i = 0; i < kQuad; ++i) {
      const int word = i * UnitBytes / 4;
      const unsigned selector =
          (drops ? 0x6420 : 0x3210) + (UnitBytes == 6 ? 0x0111 : 0x1111) * (i * UnitBytes % 4);
      units[i] = __byte_perm(aligned[word], aligned[word + 1], selector);
    }
  }

 private:
  HR_DEVICE void advance() {
    words_[0] = words_[UnitBytes];
    HR_UNROLL
    for (int i = 1; i <= UnitBytes; ++i) words_[i] = *next_++;
  }

  const std::uint32_t* next_;
  unsigned shift_;
  std::uint32_t words_[UnitBytes + 1];
};

/// Stores the quads of a step that touch the region.
template <int UnitBytes>
HR_DEVICE void store_units(const UnfilterItem& item, int step, int y, const Units& units) {
  const png::Header& header = item.header;
  const auto store = [&](int x, auto pixel) {
    if (x + kQuad > item.region.x && x < right(item.region))
      *pointer_to<uint4>(item.pixels.at(x, y)) = make_uint4(pixel(0), pixel(1), pixel(2), pixel(3));
  };
  if (UnitBytes > 1 || header.depth == 8)
    return store(step * kQuad, [&](int i) { return header.wide_pixel(units[i]); });
  const std::uint32_t bytes =
      __byte_perm(__byte_perm(units[0], units[1], 0x40), __byte_perm(units[2], units[3], 0x40), 0x5410);
  const int count = 32 / header.depth;
  for (int first = 0; first < count; first += kQuad) {
    store(step * count + first, [&](int i) {
      return header.narrow_pixel(byte_of(bytes, (first + i) * header.depth / 8), first + i);
    });
  }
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
  FilteredRow<UnitBytes> row(start + 1);
  uint4* last_row = pointer_to<uint4>(item.last_row);
  uint4 from_last_band = thread() == 0 && top > 0 ? last_row[0] : uint4{};
  std::uint32_t left = 0;
  std::uint32_t corner = 0;
  for (int turn = 0; turn < steps + height - 1; ++turn) {
    const int step = turn - thread();
    if (step >= 0 && step < steps && thread() < height) {
      const uint4 upper = thread() > 0 ? handed[(turn + 1) % 2 * threads + thread() - 1] : from_last_band;
      if (thread() == 0 && top > 0 && step + 1 < steps) from_last_band = last_row[step + 1];
      const Units above = {upper.x, upper.y, upper.z, upper.w};
      Units units;
      row.read(item.header.drops_low_bytes(), units);
      HR_UNROLL
      for (int i = 0; i < kQuad; ++i) {
        left = units[i] = png::unfiltered(filter, units[i], left, above[i], corner);
        corner = above[i];
      }
      const uint4 made = make_uint4(units[0], units[1], units[2], units[3]);
      handed[turn % 2 * threads + thread()] = made;
      if (thread() == threads - 1) last_row[step] = made;
      if (y >= item.region.y) store_units<UnitBytes>(item, step, y, units);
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
