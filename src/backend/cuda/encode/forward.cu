// From pixels to quantised coefficients.
#include "backend/cuda/encode/tile_samples.cuh"

namespace headrace::cuda {

HR_DEVICE void store_in_zigzag(const int (&block)[jpeg::kBlockSize], bool with_ac, TileCoefficients& out) {
  std::uint32_t ordered[jpeg::kBlockSize];
  std::uint64_t nonzero = 0;
  HR_UNROLL
  for (int i = 0; i < jpeg::kBlockSize; ++i) {
    ordered[jpeg::zigzag_index(i)] = static_cast<std::uint32_t>(block[i]);
    if (i > 0 && block[i] != 0) nonzero |= std::uint64_t{1} << jpeg::zigzag_index(i);
  }
  HR_UNROLL
  for (int i = 0; i < jpeg::kBlockSize / 2; ++i)
    out.pairs[i][thread()] = __byte_perm(ordered[2 * i], ordered[2 * i + 1], 0x5410);
  out.nonzero[thread()] = with_ac ? nonzero : 0;
}

HR_KERNEL(kThreads, 3) hr_forward_blocks(const Launch<EncodeItem> launch) {
  __shared__ TileSamples samples;
  const auto [item, index] = assignment(launch);
  const McuTile tile = McuTile::of(item.grid, item.mcus(), index);
  samples.read(tile, item.pixels, item.quality);
  if (!tile.has_block()) return;

  const jpeg::Cell mcu = tile.cell(tile.own_mcu(), 0);
  const int shift = tile.grid.block_with_dc(mcu.mcu_x, mcu.mcu_y, tile.own_block()) - tile.own_block();
  int block[jpeg::kBlockSize];
  jpeg::forward_dct(samples.blocks[thread() + shift], samples.quantisers[tile.own_kind()], block);
  store_in_zigzag(block, shift == 0, pointer_to<TileCoefficients>(item.coefficients)[index]);
}

}  // namespace headrace::cuda
