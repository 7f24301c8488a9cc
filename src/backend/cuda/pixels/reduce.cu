// The kernels of every ReduceOp: histograms of slices of the image, and then the table from their sum.
#include "backend/cuda/pixels/store.cuh"

namespace headrace::cuda {

static_assert(kThreads == 256, "each thread keeps one level");

HR_KERNEL(kThreads) hr_count(const Launch<ReduceItem> launch) {
  __shared__ __align__(16) Histogram histogram;
  const auto [item, slice] = assignment(launch);
  for (auto& counts : histogram) counts[thread()] = 0;
  __syncthreads();
  const Format in = item.step.in;
  const View input = item.input;
  const auto width = static_cast<std::uint32_t>(in.size.width);
  const auto first = static_cast<std::uint32_t>(slice * ReduceItem::kSlicePixels);
  const auto count =
      static_cast<std::uint32_t>(lesser(area(whole(in.size)) - first, ReduceItem::kSlicePixels));
  item.step.op.visit<ReduceOp>([&](const auto& op) {
    for (std::uint32_t i = threadIdx.x; i < count; i += kThreads) {
      const std::uint32_t bytes = op.counted(
          load(input, static_cast<int>((first + i) % width), static_cast<int>((first + i) / width)).bytes,
          in);
      for (int c = 0; c < input.channels; ++c) atomicAdd(&histogram[c][byte_of(bytes, c)], 1U);
    }
  });
  __syncthreads();
  copy_together(pointer_to<Histogram>(item.slices) + slice, &histogram, sizeof histogram);
}

HR_KERNEL(kThreads) hr_levels(const Launch<ReduceItem> launch) {
  __shared__ Histogram histogram;
  __shared__ std::uint8_t tables[kMaxChannels][256];
  const ReduceItem& item = own_item(launch);
  const Format in = item.step.in;
  for (int c = 0; c < kMaxChannels; ++c) {
    std::uint32_t count = 0;
    for (int slice = 0; slice < item.slice_count(); ++slice)
      count += pointer_to<const Histogram>(item.slices)[slice][c][thread()];
    histogram[c][thread()] = count;
  }
  __syncthreads();
  if (const int c = thread(); c < kMaxChannels) {
    item.step.op.visit<ReduceOp>(
        [&](const auto& op) { op.levels(histogram[c], c >= colours_of(in), tables[c]); });
  }
  __syncthreads();
  const int level = thread();
  write(item.store, level, 0,
        {pack_bytes(tables[0][level], tables[1][level], tables[2][level], tables[3][level])});
}

}  // namespace headrace::cuda
