// The kernels that copy between strided arrays, and between RGB and YUV.
#include "backend/cuda/direct/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

HR_KERNEL(kThreads) hr_copy(const Launch<direct::Copy> launch) {
  const auto [copy, block] = assignment(launch);
  const std::int64_t first = std::int64_t{block} * kUnitsInCopyBlock;
  const std::int64_t end = lesser(first + kUnitsInCopyBlock, copy.units);
  for (std::int64_t i = first + thread(); i < end; i += kThreads) copy.copy_unit(i);
}

HR_KERNEL(kThreads, 4) hr_convert_yuv(const Launch<direct::YuvConversion> launch) {
  const Assignment<direct::YuvConversion> work = assignment(launch);
  const direct::YuvConversion& op = work.item;
  if (const auto unit = static_cast<int>(work.thread_in_item()); unit < op.units()) op.convert(unit);
}

}  // namespace headrace::cuda
