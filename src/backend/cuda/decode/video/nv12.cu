// From the planes of a video's frame to pixels.
#include "backend/cuda/decode/video/items.hpp"
#include "backend/cuda/pixels/store.cuh"

namespace headrace::cuda {

HR_KERNEL(kThreads) hr_nv12(const Launch<Nv12Item> launch) {
  const Assignment<Nv12Item> work = assignment(launch);
  const Nv12Item& item = work.item;
  const Run run = column_run<kPixelRows>(item.region, work.thread_in_item());
  if (run.count == 0) return;
  std::uint32_t words[kPixelRows];
  HR_UNROLL
  for (int i = 0; i < kPixelRows; ++i) {
    const int y = run.y_of(lesser(i, run.count - 1));
    const int luma = *pointer_to<const std::uint8_t>(item.luma + y * item.pitch + run.x);
    const auto* chroma = pointer_to<const std::uint8_t>(item.chroma + y / 2 * item.pitch + (run.x & ~1));
    words[i] = item.matrix.rgb(luma, chroma[0], chroma[1]);
  }
  store_run(item.store, run, words);
}

}  // namespace headrace::cuda
