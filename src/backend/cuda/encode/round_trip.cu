// The kernels of ops::JpegBlocks and ops::JpegDistortion: what an encoder and a decoder would make of each
// block.
#include "backend/cuda/encode/tile_samples.cuh"

namespace headrace::cuda {

template <class Blocks>
HR_DEVICE void round_trip_tile(const Launch<WarpItem>& launch) {
  __shared__ TileSamplesOf<Blocks> samples;
  const Assignment<WarpItem> work = assignment(launch);
  const WarpItem& item = work.item;
  Blocks op;
  item.step.op.visit<Blocks>([&](const Blocks& own) { op = own; });
  const jpeg::McuGrid grid = op.grid(item.step.in);
  const McuTile tile = McuTile::of(grid, grid.covering(item.region), work.block);
  samples.read(tile, item.input, op.quality);
  if (tile.has_block()) Blocks::round_trip(samples.blocks[thread()], samples.quantisers[tile.own_kind()]);
  __syncthreads();
  const Store store = item.store;
  const Rect region = item.region;
  tile.for_each_cell(samples.blocks, [&](jpeg::Cell cell, const jpeg::SampleBlock* mcu) {
    Blocks::for_each_pixel(grid, cell, mcu, [&](int x, int y, std::uint32_t bytes) {
      if (contains(region, x, y)) write(store, x, y, {Blocks::finished(grid, bytes)});
    });
  });
}

HR_KERNEL(kThreads, 2) hr_jpeg_blocks(const Launch<WarpItem> launch) {
  round_trip_tile<ops::JpegBlocks>(launch);
}

HR_KERNEL(kThreads, 2) hr_jpeg_distortion(const Launch<WarpItem> launch) {
  round_trip_tile<ops::JpegDistortion>(launch);
}

}  // namespace headrace::cuda
