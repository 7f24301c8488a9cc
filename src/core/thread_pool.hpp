// The host threads.
#pragma once

#include <cstddef>
#include <functional>

namespace headrace {

/// Calls `body` for each index below `count`, on the caller's thread and the pool's, and waits.
///
/// A thread takes `grain` indices at a time. Many threads may call at once. If a body throws, the
/// remaining indices are dropped and the first exception is thrown here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body, std::size_t grain = 1);

}  // namespace headrace
