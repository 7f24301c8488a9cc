// The kernel that copies between strided arrays.
#include "backend/cuda/direct/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

HR_KERNEL(kThreads) hr_copy(const Launch<direct::Copy> launch) {
  const auto [copy, block] = assignment(launch);
  const std::int64_t first = std::int64_t{block} * kUnitsInCopyBlock;
  const std::int64_t end = lesser(first + kUnitsInCopyBlock, copy.units);
  for (std::int64_t i = first + thread(); i < end; i += kThreads) copy.copy_unit(i);
}

}  // namespace headrace::cuda
