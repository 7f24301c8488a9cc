// The kernels that sample each pixel of a WarpOp.
#include "backend/cuda/pixels/store.cuh"

namespace headrace::cuda {

/// For a packed uint8 input to an ops::Affine in fixed point, which is what most rotations are. With a third
/// of hr_warp's registers, it keeps many more loads under way.
HR_KERNEL(kThreads, 4) hr_warp_fixed(const Launch<WarpItem> launch) {
  const Assignment<WarpItem> work = assignment(launch);
  const WarpItem& item = work.item;
  const Run run = column_run<kFixedWarpRows>(item.region, work.thread_in_item());
  if (run.count == 0) return;
  std::uint32_t words[kFixedWarpRows];
  item.step.op.visit<ops::Affine>([&](const ops::Affine& op) {
    const std::uint32_t fill = pixel_of(op.fill, item.step.in).bytes;
    const Rect inside = whole(item.step.in.size);
    const View input = item.input;
    HR_UNROLL
    for (int i = 0; i < kFixedWarpRows; ++i) {
      const int x = op.fixed_index(false, run.x, run.y_of(i));
      const int y = op.fixed_index(true, run.x, run.y_of(i));
      words[i] =
          i < run.count && contains(inside, x, y) ? *pointer_to<const std::uint32_t>(input.at(x, y)) : fill;
    }
    store_run(item.store, run, words);
  });
}

// Without the bound on blocks per multiprocessor, the compiler spills registers to fit a third block.
HR_KERNEL(kThreads, 2) hr_warp(const Launch<WarpItem> launch) {
  const Assignment<WarpItem> work = assignment(launch);
  const WarpItem& item = work.item;
  const Run run = column_run<kPixelRows>(item.region, work.thread_in_item());
  if (run.count == 0) return;
  Pixel pixels[kPixelRows];
  item.step.op.visit<WarpOp>([&](const auto& op) {
    const auto make = [&](int i, Pixel& pixel) {
      if (i < run.count) pixel = sample_at(op, item.input, item.step.in, item.step.other, run.x, run.y_of(i));
    };
    if constexpr (std::decay_t<decltype(op)>::lengthy) {
      // The pixels move up a queue, since registers cannot be indexed.
      HR_NO_UNROLL
      for (int i = 0; i < kPixelRows; ++i) {
        HR_UNROLL
        for (int k = 1; k < kPixelRows; ++k) pixels[k - 1] = pixels[k];
        make(i, pixels[kPixelRows - 1]);
      }
    } else {
      HR_UNROLL
      for (int i = 0; i < kPixelRows; ++i) make(i, pixels[i]);
    }
  });
  store_run(item.store, run, pixels);
}

}  // namespace headrace::cuda
