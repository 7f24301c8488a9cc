#include "core/trace.hpp"

#ifdef HEADRACE_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace headrace {

#ifdef HEADRACE_WITH_CUDA
void push_range(const char* name) noexcept {
  // NVTX would fill its table of functions on the first call, while other threads read it without a lock.
  [[maybe_unused]] static const bool initialised = (nvtxInitialize(nullptr), true);
  nvtxRangePushA(name);
}

void pop_range() noexcept { nvtxRangePop(); }
#else
void push_range(const char* /*name*/) noexcept {}
void pop_range() noexcept {}
#endif

}  // namespace headrace
