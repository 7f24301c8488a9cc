// From a block's codes in all scans to its samples. The coefficients never leave the chip.
#include <utility>

#include "backend/cuda/decode/progressive/items.hpp"
#include "backend/cuda/pixels/block.cuh"
#include "codecs/jpeg/idct.hpp"
#include "codecs/jpeg/idct_overflow.hpp"
#include "codecs/jpeg/progressive/read_block.hpp"
#include "core/rect.hpp"

namespace headrace::cuda {

/// What the threads of a tile share. All its blocks are of one component.
struct ProgressiveTile {
  jpeg::HuffmanTable table;
  std::uint32_t quantisers[jpeg::kBlockSize];
  /// Pairs in zigzag order. A thread keeps to one column, and so to one bank.
  alignas(4) std::uint16_t coefficients[jpeg::kBlockSize / 2][kTileBlocks][2];

  HR_DEVICE std::uint16_t& own(unsigned index) { return coefficients[index / 2][thread()][index % 2]; }
};

template <int Index>
constexpr int kPositionOf = jpeg::natural_position(Index);

/// The zigzag indices below a block's first row.
constexpr jpeg::progressive::Mask kLowerRows = [] {
  jpeg::progressive::Mask mask = 0;
  for (int i = 0; i < jpeg::kBlockSize; ++i) {
    if (jpeg::natural_position(i) >= jpeg::kBlockSide) mask |= jpeg::progressive::Mask{1} << i;
  }
  return mask;
}();

/// The products wrap at 16 bits, as in libjpeg-turbo.
template <int... Index>
HR_DEVICE void dequantise(ProgressiveTile& tile, int (&block)[jpeg::kBlockSize],
                          std::integer_sequence<int, Index...> /*all*/) {
  ((block[kPositionOf<Index>] =
        static_cast<int>(jpeg::wrap_to_16_bits(tile.own(Index) * tile.quantisers[Index]))),
   ...);
}

/// Writes the samples of a block that overflows. It is not inlined, to keep it out of the other blocks' way.
__device__ __attribute__((noinline)) void gather_overflowing(ProgressiveTile& tile, bool first_row_only,
                                                             Address corner, int pitch) {
  int block[jpeg::kBlockSize];
  dequantise(tile, block, std::make_integer_sequence<int, jpeg::kBlockSize>());
  jpeg::write_overflowing(block, first_row_only, corner, pitch);
}

HR_KERNEL(kTileBlocks) hr_gather_blocks(const Launch<ProgressiveItem> launch) {
  __shared__ ProgressiveTile tile;
  const auto [item, tile_index] = assignment<kTileBlocks>(launch);
  int c = 0;
  while (tile_index >= item.stop_tiles[c]) ++c;
  const jpeg::progressive::Job job = item.job;
  const jpeg::progressive::Plane& plane = job.frame().planes[c];
  const Rect blocks = plane.blocks;
  const auto index =
      static_cast<unsigned>((tile_index - (c > 0 ? item.stop_tiles[c - 1] : 0)) * kTileBlocks + thread());
  const unsigned column = index % static_cast<unsigned>(blocks.width);
  const unsigned row = index / static_cast<unsigned>(blocks.width);
  const bool exists = row < static_cast<unsigned>(blocks.height);

  if (thread() < jpeg::kBlockSize) tile.quantisers[thread()] = plane.quantisers[thread()];
  HR_UNROLL
  for (auto& pairs : tile.coefficients) *reinterpret_cast<std::uint32_t*>(pairs[thread()]) = 0;
  if (exists)
    tile.own(0) =
        static_cast<std::uint16_t>(jpeg::progressive::read_dc(job, c, blocks.x + column, blocks.y + row));
  jpeg::progressive::AcReader reader([&](int zigzag) -> std::uint16_t& { return tile.own(zigzag); });
  for (int i = plane.first_scan; i < plane.stop_scan; ++i) {
    const jpeg::progressive::Scan& scan = job.scan(i);
    copy_together(&tile.table, &job.table(scan), sizeof tile.table);
    __syncthreads();
    if (exists) reader.read(job, scan, tile.table, blocks.x + column, blocks.y + row);
    __syncthreads();
  }
  if (!exists) return;

  int block[jpeg::kBlockSize];
  dequantise(tile, block, std::make_integer_sequence<int, jpeg::kBlockSize>());
  const int pitch = plane.pitch;
  const Address corner = job.work + plane.samples + (std::size_t{row} * pitch + column) * jpeg::kBlockSide;
  const bool fits = jpeg::inverse_dct(block, [&](int y, std::uint32_t left, std::uint32_t right) {
    *pointer_to<uint2>(corner + y * pitch) = make_uint2(left, right);
  });
  if (!fits) gather_overflowing(tile, (reader.non_zero() & kLowerRows) == 0, corner, pitch);
}

}  // namespace headrace::cuda
