#include "backend/cuda/kernels.hpp"

#include "core/errors.hpp"
#include "core/trace.hpp"

asm(".pushsection .rodata\n"
    ".balign 64\n"
    ".hidden headrace_fatbin\n"
    ".globl headrace_fatbin\n"
    "headrace_fatbin: .incbin \"" HEADRACE_FATBIN
    "\"\n"
    ".popsection");
extern "C" const unsigned char headrace_fatbin[];

namespace headrace::cuda {
namespace {

#define HEADRACE_NAME(name) #name,
constexpr std::array kNames = {HEADRACE_KERNELS(HEADRACE_NAME)};
#undef HEADRACE_NAME

}  // namespace

void Kernels::load() {
  CUmodule module = nullptr;
  const CUresult result = driver().cuModuleLoadData(&module, headrace_fatbin);
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU) {
    refuse<DeviceError>(
        "this build has no kernels for this GPU, which must be Turing (compute capability 7.5) or later");
  }
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    refuse<DeviceError>(
        "this build has no machine code for this GPU, and only a driver for CUDA {}.{} or later can compile "
        "its "
        "kernels; update the driver, or build Headrace with this GPU in HEADRACE_CUDA_ARCHITECTURES",
        CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
  }
  check(result, "load the kernels");
  for (std::size_t i = 0; i < kNames.size(); ++i)
    check(driver().cuModuleGetFunction(&functions_[i], module, kNames[i]), "load a kernel");
  // Code that was compiled for an older GPU does not wait, whichever GPU runs it.
  constexpr int kHopper = 90;
  int compiled_for = 0;  // It stays 0 if the driver cannot tell.
  driver().cuFuncGetAttribute(&compiled_for, CU_FUNC_ATTRIBUTE_PTX_VERSION, functions_.front());
  can_start_early_ = compiled_for >= kHopper;
  loaded_ = true;
}

void Kernels::launch(Kernel kernel, Grid grid, void* parameter, CUstream stream) {
  if (!loaded_) load();
  const auto index = static_cast<std::size_t>(kernel);
  if (grid.shared_limit > shared_limits_[index]) {
    check(driver().cuFuncSetAttribute(functions_[index], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      static_cast<int>(grid.shared_limit)),
          "give a kernel its shared memory");
    shared_limits_[index] = grid.shared_limit;
  }
  const TraceRange range(kNames[index]);
  if (!can_start_early_) {
    check(driver().cuLaunchKernel(functions_[index], grid.blocks, 1, 1, grid.threads, 1, 1, grid.shared_bytes,
                                  stream, &parameter, nullptr),
          "launch a kernel");
    return;
  }
  CUlaunchAttribute early{};
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  const unsigned attribute_count = grid.starts_early ? 1 : 0;
  const CUlaunchConfig config{grid.blocks,       1,      1,      grid.threads,   1, 1,
                              grid.shared_bytes, stream, &early, attribute_count};
  check(driver().cuLaunchKernelEx(&config, functions_[index], &parameter, nullptr), "launch a kernel");
}

}  // namespace headrace::cuda
