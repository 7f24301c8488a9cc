// The kernels in which a thread block filters a tile in shared memory.
#include "backend/cuda/direct/items.hpp"
#include "backend/cuda/encode/tile_samples.cuh"

namespace headrace::cuda {

HR_KERNEL(kThreads, 3) hr_distort(const Launch<direct::Distortion> launch) {
  using Op = direct::Distortion::Op;
  __shared__ TileSamplesOf<Op> samples;
  const Assignment<direct::Distortion> work = assignment(launch);
  const direct::Distortion& op = work.item;
  const jpeg::McuGrid grid = op.grid();
  const McuTile tile = McuTile::of(grid, grid.covering(whole(grid.size)), work.block);
  // The first threads each move a block of luma.
  const int mcu = grid.colour ? thread() / 4 : thread();
  const int block = grid.colour ? thread() % 4 : 0;
  const jpeg::Cell place = tile.cell(mcu, 0);
  if (mcu < tile.count) op.read(place.mcu_x, place.mcu_y, block, samples.blocks + mcu * grid.blocks());
  samples.set_quantisers(op.quality);
  __syncthreads();
  if (tile.has_block()) Op::round_trip(samples.blocks[thread()], samples.quantisers[tile.own_kind()]);
  __syncthreads();
  const direct::Distortion own = op;  // The compiler must assume that a store changes the item.
  if (mcu < tile.count) own.write(place.mcu_x, place.mcu_y, block, samples.blocks + mcu * grid.blocks());
}

HR_KERNEL(kThreads, 4) hr_bilateral(const Launch<direct::Bilateral> launch) {
  constexpr int kSide = direct::Bilateral::kSide;
  static_assert(kThreads * kQuad == kSide * kSide, "each thread filters one quad");
  __shared__ direct::Bilateral::Surroundings pairs;
  const Assignment<direct::Bilateral> work = assignment(launch);
  const direct::Bilateral& op = work.item;
  const Rect tile = op.tile(work.block);
  // Half a warp takes four quads in each of four rows, which lie in different banks.
  const int x = (thread() % 4 + thread() / (4 * kSide) * 4) * kQuad;
  const int y = thread() / 4 % kSide;
  op.with_channels([&]<class Channels>(Channels) {
    op.read<Channels::value>(tile, thread(), kThreads, pairs);
    __syncthreads();
    if (x < tile.width && y < tile.height) op.filter<Channels::value>(tile, x, y, pairs);
  });
}

}  // namespace headrace::cuda
