// The kernel that applies a run of PointOps to each pixel.
#include "backend/cuda/pixels/store.cuh"

namespace headrace::cuda {

HR_KERNEL(kThreads) hr_point(const Launch<PointItem> launch) {
  const Assignment<PointItem> work = assignment(launch);
  const PointItem& item = work.item;
  const Run run = column_run<kPixelRows>(item.region, work.thread_in_item());
  if (run.count == 0) return;
  Pixel pixels[kPixelRows];
  HR_UNROLL
  for (int i = 0; i < kPixelRows; ++i)
    pixels[i] = load(item.input, run.x, run.y_of(lesser(i, run.count - 1)));
  for (int s = 0; s < item.step_count; ++s) {
    const Step& step = pointer_to<const Step>(item.steps)[s];
    step.op.visit<PointOp>([&](const auto& op) {
      HR_UNROLL
      for (int i = 0; i < kPixelRows; ++i)
        apply_at(op, step.in, step.other, pixels[i], run.x, run.y_of(lesser(i, run.count - 1)));
    });
  }
  store_run(item.store, run, pixels);
}

}  // namespace headrace::cuda
