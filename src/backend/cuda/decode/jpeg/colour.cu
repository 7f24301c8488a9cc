// From planes of samples to pixels, a patch for each thread.
#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/pixels/store.cuh"

namespace headrace::cuda {

using Patch = std::uint32_t[kQuad][kQuad];

/// Scratch memory holds whole, aligned quads.
HR_DEVICE void store_words(const View view, Rect region, int x, int y, const Patch& pixels) {
  HR_UNROLL
  for (int j = 0; j < kQuad; ++j) {
    if (y + j < region.y || y + j >= bottom(region)) continue;
    *pointer_to<uint4>(view.at(x, y + j)) =
        make_uint4(pixels[j][0], pixels[j][1], pixels[j][2], pixels[j][3]);
  }
}

/// For a tensor. The warp's threads trade pixels, so that neighbouring threads write neighbouring elements.
HR_DEVICE void store_elements(const Store& store, Rect region, int x, int y, const Patch& pixels) {
  __shared__ uint4 traded[kQuad][kThreads];
  HR_UNROLL
  for (int j = 0; j < kQuad; ++j)
    traded[j][thread()] = make_uint4(pixels[j][0], pixels[j][1], pixels[j][2], pixels[j][3]);
  __syncwarp();
  const int lane = thread() % kWarp;
  HR_NO_UNROLL
  for (int turn = 0; turn < kQuad; ++turn) {
    const int maker = (turn * kWarp + lane) / kQuad;
    const int column = __shfl_sync(kAllLanes, x, maker) + lane % kQuad;
    const int top = __shfl_sync(kAllLanes, y, maker);
    const int skipped = greater(region.y - top, 0);
    std::uint32_t words[kQuad];
    HR_UNROLL
    for (int j = 0; j < kQuad; ++j) {
      words[j] = reinterpret_cast<const std::uint32_t*>(
          &traded[lesser(j + skipped, kQuad - 1)][thread() - lane + maker])[lane % kQuad];
    }
    const bool inside = column >= region.x && column < right(region);
    store_run(store,
              {column, top + skipped, 0, 1, inside ? lesser(kQuad, bottom(region) - top) - skipped : 0},
              words);
  }
}

HR_KERNEL(kThreads) hr_colour(const Launch<ColourItem> launch) {
  const Assignment<ColourItem> work = assignment(launch);
  const ColourItem& item = work.item;
  const Rect region = item.region;
  const Run patch = column_run<1>(item.patches(), work.thread_in_item());
  const int x = patch.x * kQuad;
  const int y = patch.y * kQuad;
  Patch pixels = {};
  if (patch.count > 0) item.planes.read_patch(x, y, pixels);
  if (item.store.view.packed_u8) return store_words(item.store.view, region, x, y, pixels);
  store_elements(item.store, region, x, y, pixels);
}

}  // namespace headrace::cuda
