// Submitting images to a back end. All computation goes through here.
#pragma once

#include "backend/backend.hpp"
#include "plan/planner.hpp"

namespace headrace {

/// Plans `outputs`, which lie in `writes`, cuts the work to fit scratch memory, and queues it.
/// Gives at most one failure for each output, in their order.
std::vector<Failure> submit(std::span<const Output> outputs, const Storages& writes, const Device& device,
                            const Stream& stream);

}  // namespace headrace
