// The project's kernels, compiled for the host.
#include "emulator/cuda_on_host.hpp"

#include "backend/cuda/kernel_list.hpp"
#include "backend/cuda/kernels.cu"

namespace sim::emulator {
namespace {

template <class Parameter>
Parameter parameter_of(void (*)(Parameter));

template <auto function>
Kernel describe(const char* name) {
  using Parameter = decltype(parameter_of(function));
  static_assert(sizeof(Parameter) <= 4096, "a kernel's parameter is limited to 4 KiB");
  return {name, sizeof(Parameter),
          [](const void* parameter) { function(*static_cast<const Parameter*>(parameter)); }};
}

}  // namespace
}  // namespace sim::emulator

// Lets the list name kernels in the project's namespace.
namespace headrace::cuda {}

std::vector<sim::emulator::Kernel> sim::emulator::kernels() {
  using namespace headrace;
  using namespace headrace::cuda;
#define HEADRACE_DESCRIBE(name) describe<&name>(#name),
  return {HEADRACE_KERNELS(HEADRACE_DESCRIBE)};
}
