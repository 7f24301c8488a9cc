// The kernel that samples each pixel of any WarpOp.
#include "backend/cuda/pixels/store.cuh"

namespace headrace::cuda {

// Without the bound on blocks per multiprocessor, the compiler spills registers to fit a third block.
HR_KERNEL(kThreads, 2) hr_warp(const Launch<WarpItem> launch) {
  const Assignment<WarpItem> work = assignment(launch);
  const WarpItem& item = work.item;
  const Run run = column_run<kPixelRows>(item.region, work.thread_in_item());
  if (run.count == 0) return;
  Pixel pixels[kPixelRows];
  item.step.op.visit<WarpOp>([&](const auto& op) {
    HR_UNROLL
    for (int i = 0; i < kPixelRows; ++i) {
      if (i < run.count)
        pixels[i] = sample_at(op, item.input, item.step.in, item.step.other, run.x, run.y_of(i));
    }
  });
  store_run(item.store, run, pixels);
}

}  // namespace headrace::cuda
