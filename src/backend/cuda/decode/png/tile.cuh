// The output of hr_inflate. It gathers as cells in shared memory, a tile at a time. Then all of the tile's
// matches are copied at once, and its bytes go to global memory.
#pragma once

#include "backend/cuda/decode/png/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

/// All threads call each method together.
class OutputTile {
 public:
  HR_DEVICE OutputTile(png::Cell* cells, const InflateItem& item)
      : cells_(cells), out_(pointer_to<std::uint8_t>(item.rows)), size_(item.buffers.tile_cells) {
    for (std::uint32_t i = threadIdx.x; i < size_ / kCellsInVector; i += kInflateThreads) vectors()[i] = {};
  }

  /// Adds `count` bytes to the `made` so far. `write(cells, first, end)` fills in those of them that lie in
  /// that part of the output.
  template <class Write>
  HR_DEVICE void add(std::uint32_t made, std::uint32_t count, Write write) {
    const std::uint32_t end = made + count;
    // Only some threads have work in each tile that the bytes reach, so it pays to start a fresh one.
    if (end > first_ + size_ && count < size_ && made - first_ >= png::kCellsInRow)
      flush_whole_rows(made - first_);
    for (;;) {
      write(cells_, first_, lesser(end, first_ + size_));
      if (end < first_ + size_) return;
      flush(size_);
    }
  }

  /// Ends an output of `total` bytes, and says whether it is valid and has this Adler-32.
  HR_DEVICE bool finish(std::uint32_t total, std::uint32_t checksum) {
    constexpr std::uint64_t kModulus = png::kAdlerModulus;
    const std::uint32_t count = round_up(total - first_, png::kCellsInRow);
    if (total - first_ + threadIdx.x < count) cells_[total - first_ + threadIdx.x] = png::kLiteralCell;
    flush(count);
    const std::uint64_t sums =
        block_sum<kInflateThreads>(sum_ % kModulus | weighted_sum_ % kModulus << 32).total;
    const std::uint64_t low = (1 + (sums & 0xFFFFFFFF)) % kModulus;
    const std::uint64_t high = (total * low + kModulus - (sums >> 32) % kModulus) % kModulus;
    return !__syncthreads_or(reaches_too_far_) && checksum == (high << 16 | low);
  }

 private:
  static constexpr std::uint32_t kCellsInVector = sizeof(uint4) / sizeof(png::Cell);

  HR_DEVICE uint4* vectors() const { return reinterpret_cast<uint4*>(cells_); }

  HR_DEVICE void flush(std::uint32_t count) {
    __syncthreads();
    point_to_sources(count);
    __syncthreads();
    follow_sources(count);
    __syncthreads();
    store_bytes(count);
    first_ += count;
    __syncthreads();
  }

  HR_DEVICE void flush_whole_rows(std::uint32_t count) {
    const std::uint32_t rest = count % png::kCellsInRow;
    flush(count - rest);
    if (threadIdx.x < rest) {
      cells_[threadIdx.x] = cells_[count - rest + threadIdx.x];
      cells_[count - rest + threadIdx.x] = 0;
    }
    __syncthreads();
  }

  /// Makes each cell of a match the index of the cell that it copies, or the byte if that is before the tile.
  HR_DEVICE void point_to_sources(std::uint32_t count) {
    static_assert(png::kCellsInRow == kWarp);
    constexpr int kLoadsInFlight = 8;
    const unsigned up_to_lane = kAllLanes >> (kWarp - 1 - thread() % kWarp);
    for (std::uint32_t first = threadIdx.x; first < count; first += kLoadsInFlight * kInflateThreads) {
      std::uint32_t cells[kLoadsInFlight];
      std::uint32_t bytes[kLoadsInFlight] = {};
      HR_UNROLL
      for (int k = 0; k < kLoadsInFlight; ++k) {
        const std::uint32_t i = first + k * kInflateThreads;
        const std::uint32_t own = i < count ? cells_[i] : png::kLiteralCell;
        const auto given = static_cast<int>(__ballot_sync(kAllLanes, own != 0) & up_to_lane);
        const std::uint32_t cell = __shfl_sync(kAllLanes, own, kWarp - 1 - __clz(given));
        const bool is_match = cell < png::kLiteralCell;
        cells[k] = !is_match ? cell : cell <= i ? i - cell : png::kLiteralCell;
        reaches_too_far_ |= is_match && cell > first_ + i;
        if (is_match && cell > i && cell <= first_ + i) bytes[k] = out_[first_ + i - cell];
      }
      HR_UNROLL
      for (int k = 0; k < kLoadsInFlight; ++k) {
        const std::uint32_t i = first + k * kInflateThreads;
        if (i < count) cells_[i] = static_cast<png::Cell>(cells[k] | bytes[k]);
      }
    }
  }

  /// Pointer jumping, on one group of cells after another: each round halves the chains within the group.
  HR_DEVICE void follow_sources(std::uint32_t count) const {
    constexpr int kChains = 4;
    for (std::uint32_t group = 0; group < count; group += kChains * kInflateThreads) {
      png::Cell* own = cells_ + group + threadIdx.x;
      std::uint32_t held[kChains];
      bool is_open = false;
      HR_UNROLL
      for (int k = 0; k < kChains; ++k) {
        held[k] =
            group + threadIdx.x + k * kInflateThreads < count ? own[k * kInflateThreads] : png::kLiteralCell;
        is_open |= held[k] < png::kLiteralCell;
      }
      do {
        std::uint32_t found[kChains];
        if (is_open) {
          HR_UNROLL
          for (int k = 0; k < kChains; ++k) found[k] = cells_[held[k] < png::kLiteralCell ? held[k] : 0];
        }
        __syncthreads();
        if (!is_open) continue;
        is_open = false;
        HR_UNROLL
        for (int k = 0; k < kChains; ++k) {
          if (held[k] < png::kLiteralCell)
            own[k * kInflateThreads] = static_cast<png::Cell>(held[k] = found[k]);
          is_open |= held[k] < png::kLiteralCell;
        }
      } while (__syncthreads_or(is_open));
    }
  }

  HR_DEVICE void store_bytes(std::uint32_t count) {
    for (std::uint32_t i = threadIdx.x; i < count / kCellsInVector; i += kInflateThreads) {
      const uint4 cells = vectors()[i];
      vectors()[i] = {};
      const std::uint32_t place = first_ + i * kCellsInVector;
      const uint2 bytes{__byte_perm(cells.x, cells.y, 0x6420), __byte_perm(cells.z, cells.w, 0x6420)};
      *reinterpret_cast<uint2*>(out_ + place) = bytes;
      const std::uint32_t sum = __dp4a(bytes.x, 0x01010101U, __dp4a(bytes.y, 0x01010101U, 0U));
      sum_ += sum;
      weighted_sum_ +=
          std::uint64_t{place} * sum + __dp4a(bytes.x, 0x03020100U, __dp4a(bytes.y, 0x07060504U, 0U));
    }
  }

  png::Cell* cells_;
  std::uint8_t* out_;
  std::uint32_t size_;
  /// The place of the first cell in the output.
  std::uint32_t first_ = 0;
  bool reaches_too_far_ = false;
  /// Over this thread's bytes: their sum, and that of each times its place.
  std::uint32_t sum_ = 0;
  std::uint64_t weighted_sum_ = 0;
};

}  // namespace headrace::cuda
