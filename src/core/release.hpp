// Releasing, on the pool's threads, objects whose owners must not be called there.
#pragma once

#include <functional>
#include <vector>

namespace headrace {

struct Release {
  std::function<void()> run;
  /// Memory that it will change, which can be fetched ahead.
  const void* object;
};

using Releases = std::vector<Release>;

/// Where it is set, a deleter that needs an outside lock, such as Python's, lists its work here instead. The
/// thread that waits for this one then does that work.
inline thread_local constinit Releases* postponed_releases = nullptr;

}  // namespace headrace
