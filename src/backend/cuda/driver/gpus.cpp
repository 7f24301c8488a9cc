// Questions to the driver that create no context.
#include "backend/cuda/cuda.hpp"
#include "backend/cuda/driver/driver.hpp"

namespace headrace::cuda {

void check_ordinal(int ordinal) {
  driver();
  if (ordinal >= gpu_count()) refuse_missing_gpu(fmt::format("cuda:{}", ordinal));
}

std::uintptr_t current_context() {
  CUcontext context = nullptr;
  check(driver().cuCtxGetCurrent(&context), "read the current CUDA context");
  return address_of(context);
}

ContextPlace locate_context(std::uintptr_t context) {
  const Driver& api = driver();
  const RelaxedCapture relaxed;
  CUdevice gpu = 0;
  {
    const ContextScope scope(as_handle<CUcontext>(context));
    check(api.cuCtxGetDevice(&gpu), "find the GPU of a CUDA context");
  }
  // Retaining a primary context would create it, so ask first whether it exists.
  unsigned flags = 0;
  int active = 0;
  check(api.cuDevicePrimaryCtxGetState(gpu, &flags, &active), "read the state of a GPU");
  CUcontext primary = nullptr;
  if (active != 0) {
    check(api.cuDevicePrimaryCtxRetain(&primary, gpu), "find a GPU's primary context");
    api.cuDevicePrimaryCtxRelease(gpu);
  }
  return {gpu, address_of(primary) == context};
}

std::optional<Device> device_of_stream(std::uintptr_t stream) {
  const Driver& api = driver();
  auto* handle = as_handle<CUstream>(stream);
  if (is_in_capture(handle)) return std::nullopt;
  CUcontext context = nullptr;
  check(api.cuStreamGetCtx(handle, &context), "find the device of the stream");
  const Device device = Device::from_context(address_of(context));
  // A green context is a part of the primary one, and shares its memory and events. A thread that has made it
  // current has default streams of its own, though, so on that thread it counts as a separate device.
  CUgreenCtx green = nullptr;
  const bool is_green = device.context() != 0 && device.context() != current_context() &&
                        api.cuStreamGetGreenCtx(handle, &green) == CUDA_SUCCESS && green != nullptr;
  return is_green ? Device::cuda(device.ordinal()) : device;
}

MemoryPlace locate_memory(Address address) {
  const RelaxedCapture relaxed;
  int ordinal = 0;
  check(driver().cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address),
        "find the GPU that holds the array");
  CUcontext context = nullptr;
  if (driver().cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, address) != CUDA_SUCCESS)
    context = nullptr;
  return {ordinal, address_of(context)};
}

}  // namespace headrace::cuda
