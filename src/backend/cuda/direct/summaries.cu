// The kernels of histograms and extremes. Both first sum up slices of an image, and then join those.
#include "backend/cuda/direct/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

static_assert(kThreads == direct::Histogram::kLevels, "each thread keeps one level");

HR_KERNEL(kThreads) hr_count_slices(const Launch<HistogramItem> launch) {
  __shared__ std::int32_t counts[kThreads + 1];  // The last is never read.
  const auto [item, slice] = assignment(launch);
  counts[thread()] = 0;
  __syncthreads();
  const direct::Histogram op = item.op;
  for (int run = item.first_run(slice) + thread(), end = item.first_run(slice + 1); run < end;
       run += kThreads)
    op.for_each_level(run, [&](int level) { atomicAdd(&counts[level], 1); });
  __syncthreads();
  item.summary(slice)[thread()] = counts[thread()];
}

HR_KERNEL(kThreads) hr_join_counts(const Launch<HistogramItem> launch) {
  const HistogramItem& item = own_item(launch);
  std::int32_t count = 0;
  for (int slice = 0; slice < item.slices; ++slice) count += item.summary(slice)[thread()];
  item.op.counts.at<std::int32_t>(thread()) = count;
}

using WideLeast = direct::Least<std::uint64_t>;

/// The least of all threads' keys, for each of them.
HR_DEVICE WideLeast block_least(WideLeast own) {
  __shared__ WideLeast of_warps[kThreads / kWarp];
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    const auto key = __shfl_xor_sync(kAllLanes, static_cast<unsigned long long>(own.key), distance);
    own.add(key, __shfl_xor_sync(kAllLanes, own.count, distance));
  }
  if (thread() % kWarp == 0) of_warps[thread() / kWarp] = own;
  __syncthreads();
  WideLeast all = WideLeast::none();
  for (const WideLeast& one : of_warps) all.add(one.key, one.count);
  __syncthreads();
  return all;
}

HR_KERNEL(kThreads) hr_slice_extremes(const Launch<ExtremesItem> launch) {
  const Assignment<ExtremesItem> work = assignment(launch);
  const direct::Extremes& op = work.item.op;
  const int end = work.item.first_run(work.block + 1);
  WideLeast own[2];
  op.with_bits([&]<class Bits>(Bits) {
    using Least = direct::Least<direct::Extremes::Key<Bits>>;
    Least found[2] = {Least::none(), Least::none()};
    for (int run = work.item.first_run(work.block) + thread(); run < end; run += kThreads)
      op.add_run<Bits>(run, found);
    for (int side = 0; side < 2; ++side) own[side] = {found[side].key, found[side].count};
  });
  for (int side = 0; side < 2; ++side) {
    const WideLeast all = block_least(own[side]);
    if (thread() == 0) work.item.summary(work.block)[side] = all;
  }
}

/// Lists the places of a side's key in a slice, from place `index` on.
template <class Bits>
HR_DEVICE void list_places(const ExtremesItem& item, int slice, int side, direct::Extremes::Key<Bits> key,
                           int index) {
  const direct::Extremes::Side& out = item.op.sides[side];
  const int last = lesser(index + item.summary(slice)[side].count, out.places.size.height);
  const int end = item.first_run(slice + 1);
  for (int first = item.first_run(slice); first < end && index < last; first += kThreads) {
    const int run = first + thread();
    int count = 0;
    if (run < end) item.op.for_each_place<Bits>(run, side, key, [&](int, int) { ++count; });
    const BlockSum<int> sum = block_sum(count);
    int own = index + sum.before;
    if (count > 0)
      item.op.for_each_place<Bits>(run, side, key, [&](int x, int y) { out.put_place(own++, x, y); });
    index += sum.total;
  }
}

// Only the slices that hold an extreme read the image again.
HR_KERNEL(kThreads) hr_place_extremes(const Launch<ExtremesItem> launch) {
  const Assignment<ExtremesItem> work = assignment(launch);
  const ExtremesItem& item = work.item;
  HR_NO_UNROLL
  for (int side = 0; side < 2; ++side) {
    const direct::Extremes::Side& out = item.op.sides[side];
    if (!out.is_wanted()) continue;
    WideLeast all = WideLeast::none();
    WideLeast earlier = WideLeast::none();
    for (int slice = thread(); slice < item.slices; slice += kThreads) {
      const WideLeast one = item.summary(slice)[side];
      all.add(one.key, one.count);
      if (slice < work.block) earlier.add(one.key, one.count);
    }
    all = block_least(all);
    const bool holds_it = item.summary(work.block)[side].key == all.key;
    if (holds_it) earlier = block_least(earlier);
    for (auto i = all.count + std::int64_t{work.thread_in_item()}; i < out.places.size.height;
         i += item.slices * kThreads)
      out.put_place(static_cast<int>(i), 0, 0);
    item.op.with_bits([&]<class Bits>(Bits) {
      const auto key = static_cast<direct::Extremes::Key<Bits>>(all.key);
      if (work.thread_in_item() == 0) item.op.put_value<Bits>(side, key, all.count);
      if (holds_it)
        list_places<Bits>(item, work.block, side, key, earlier.key == all.key ? earlier.count : 0);
    });
  }
}

}  // namespace headrace::cuda
