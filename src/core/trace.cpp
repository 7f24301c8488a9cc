#include "core/trace.hpp"

#ifdef HEADRACE_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace headrace {

#ifdef HEADRACE_WITH_CUDA
void push_range(const char* name) noexcept { nvtxRangePushA(name); }
void pop_range() noexcept { nvtxRangePop(); }
#else
void push_range(const char* /*name*/) noexcept {}
void pop_range() noexcept {}
#endif

}  // namespace headrace
