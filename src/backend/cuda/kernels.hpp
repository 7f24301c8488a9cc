// The kernels, loaded into one context.
#pragma once

#include <array>

#include "backend/cuda/driver/driver.hpp"
#include "backend/cuda/kernel_list.hpp"

namespace headrace::cuda {

#define HEADRACE_ENUMERATE(name) name,
enum class Kernel { HEADRACE_KERNELS(HEADRACE_ENUMERATE) Count };
#undef HEADRACE_ENUMERATE

struct Grid {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes = 0;
  /// The most `shared_bytes` that this kernel is ever launched with. The driver must be told beforehand.
  unsigned shared_limit = 0;
  /// Its blocks may take their places while the kernel before it runs, and wait there. That hides the two
  /// microseconds between kernels, on GPUs from Hopper on.
  bool starts_early = false;
};

/// For one thread at a time, with the context current.
class Kernels {
 public:
  void launch(Kernel kernel, Grid grid, void* parameter, CUstream stream);

 private:
  void load();

  bool loaded_ = false;
  bool can_start_early_ = false;
  std::array<CUfunction, static_cast<std::size_t>(Kernel::Count)> functions_{};
  std::array<unsigned, static_cast<std::size_t>(Kernel::Count)> shared_limits_{};
};

}  // namespace headrace::cuda
