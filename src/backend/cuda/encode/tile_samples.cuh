// A tile's samples in shared memory, which is where both encoding and the JPEG augmentation begin.
#pragma once

#include "backend/cuda/encode/items.hpp"
#include "backend/cuda/pixels/block.cuh"
#include "codecs/jpeg/fdct.hpp"

namespace headrace::cuda {

/// One tile of a rectangle of MCUs.
struct McuTile {
  jpeg::McuGrid grid;
  Rect mcus;
  int first;
  int count;

  HR_DEVICE static McuTile of(const jpeg::McuGrid& grid, Rect mcus, int index) {
    const int first = index * mcus_in_tile(grid);
    return {grid, mcus, first, lesser(mcus_in_tile(grid), mcus.width * mcus.height - first)};
  }

  /// The thread's own block: whether there is one, its MCU in the tile, and its place in that MCU.
  HR_DEVICE bool has_block() const { return thread() < count * grid.blocks(); }
  HR_DEVICE int own_mcu() const { return thread() / grid.blocks(); }
  HR_DEVICE int own_block() const { return thread() % grid.blocks(); }
  HR_DEVICE int own_kind() const { return own_block() < grid.luma_blocks() ? 0 : 1; }

  HR_DEVICE jpeg::Cell cell(int mcu, int index) const {
    const auto place = static_cast<unsigned>(first + mcu);
    const auto width = static_cast<unsigned>(mcus.width);
    return {mcus.x + static_cast<int>(place % width), mcus.y + static_cast<int>(place / width), index};
  }

  /// Shares out the calls of `visit(cell, blocks of its MCU)`. Neighbouring threads get neighbouring cells.
  template <class Visit>
  HR_DEVICE void for_each_cell(jpeg::SampleBlock* blocks, Visit visit) const {
    const auto index = static_cast<int>(threadIdx.x % jpeg::kBlockSize);
    for (int mcu = thread() / jpeg::kBlockSize; mcu < count; mcu += kThreads / jpeg::kBlockSize)
      visit(cell(mcu, index), blocks + mcu * grid.blocks());
  }
};

/// In the arithmetic of ops::JpegBlocks or ops::JpegDistortion.
template <class Blocks>
struct TileSamplesOf {
  jpeg::SampleBlock blocks[kThreads];
  alignas(16) typename Blocks::Quantiser quantisers[2][jpeg::kBlockSize];

  /// All threads call it, and a barrier must follow.
  HR_DEVICE void set_quantisers(int quality) {
    if (const int kind = thread() / jpeg::kBlockSize, i = thread() % jpeg::kBlockSize; kind < 2)
      quantisers[kind][i] = Blocks::Quantiser::at(i, kind == 1, quality);
  }

  /// All threads call it, and it ends with a barrier.
  HR_DEVICE void read(const McuTile& tile, const View pixels, int quality) {
    set_quantisers(quality);
    tile.for_each_cell(blocks, [&](jpeg::Cell cell, jpeg::SampleBlock* mcu) {
      Blocks::read_cell(pixels, tile.grid, cell, mcu);
    });
    __syncthreads();
  }
};

using TileSamples = TileSamplesOf<ops::JpegBlocks>;

}  // namespace headrace::cuda
