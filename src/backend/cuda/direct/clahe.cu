// The two passes of CLAHE.
#include "backend/cuda/direct/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

static_assert(kThreads == direct::Equalisation::kLevels, "each thread keeps one level");

// A thread block makes one tile's table.
HR_KERNEL(kThreads) hr_clahe_tables(const Launch<direct::Equalisation> launch) {
  __shared__ std::uint32_t counts[kThreads];
  const Assignment<direct::Equalisation> work = assignment(launch);
  counts[thread()] = 0;
  __syncthreads();
  work.item.for_each_level(work.block, thread(), kThreads, [&](int level) { atomicAdd(&counts[level], 1U); });
  __syncthreads();
  const ops::opencv::ClaheLevels levels = work.item.levels;
  const std::uint32_t count = counts[thread()];
  const std::uint32_t total = block_sum(count).total;
  const std::uint32_t excess = block_sum(levels.excess_of(count)).total;
  const std::uint32_t own = levels.evened(thread(), count, excess);
  work.item.table(work.block)[thread()] = levels.level_at(block_sum(own).before + own, total);
}

HR_KERNEL(kThreads, 4) hr_clahe_map(const Launch<direct::Equalisation> launch) {
  const Assignment<direct::Equalisation> work = assignment(launch);
  const direct::Equalisation op = work.item;
  if (const auto unit = static_cast<int>(work.thread_in_item()); unit < op.units()) op.map(unit);
}

}  // namespace headrace::cuda
