// Finding the Context of a device.
#include <map>

#include "backend/cuda/context.hpp"
#include "backend/cuda/cuda.hpp"

namespace headrace::cuda {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<int, CUcontext> primaries;
  /// By the driver's id. A handle will not do, since a new context may get that of a destroyed one.
  std::map<unsigned long long, Context> contexts;

  CUcontext primary(int ordinal) {
    if (const auto found = primaries.find(ordinal); found != primaries.end()) return found->second;
    check_ordinal(ordinal);
    CUcontext handle = nullptr;
    check(driver().cuDevicePrimaryCtxRetain(&handle, ordinal), "create a CUDA context");
    return primaries[ordinal] = handle;
  }
};

}  // namespace

Context& Context::of(const Device& device) {
  const Driver& api = driver();
  Registry& registry = process_local<Registry>();
  const std::lock_guard lock(registry.mutex);
  CUcontext handle =
      device.context() != 0 ? as_handle<CUcontext>(device.context()) : registry.primary(device.ordinal());
  unsigned long long id = 0;
  if (api.cuCtxGetId(handle, &id) != CUDA_SUCCESS)
    refuse<DeviceError>("the CUDA context of {} has been destroyed", device.str());
  return registry.contexts.try_emplace(id, device, handle).first->second;
}

Backend& backend(const Device& device) { return Context::of(device); }

std::shared_ptr<void> enter(const Device& device) {
  return std::make_shared<ContextScope>(Context::of(device).handles().context());
}

std::shared_ptr<void> make_stream(const Device& device) {
  Handles& handles = Context::of(device).handles();
  const ContextScope scope(handles.context());
  return handles.stream();
}

void synchronize(const Device& device, std::uintptr_t stream) {
  Context::of(device).synchronize(as_handle<CUstream>(stream));
}

}  // namespace headrace::cuda
