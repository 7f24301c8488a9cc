// Finding the Context of a device.
#include <map>

#include "backend/cuda/context.hpp"
#include "backend/cuda/cuda.hpp"

namespace headrace::cuda {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<int, CUcontext> primaries;
  /// Keyed by the driver's id of the context. A handle will not do, since a new context may get that of a
  /// destroyed one.
  std::map<unsigned long long, Context> contexts;

  /// The device's context, or null for a primary one that we have not retained.
  CUcontext known(const Device& device) {
    if (device.context() != 0) return as_handle<CUcontext>(device.context());
    const std::lock_guard lock(mutex);
    return primaries[device.ordinal()];
  }

  // Creating a context takes long, so it is done outside the lock. To retain one twice does no harm.
  CUcontext retain(int ordinal) {
    check_ordinal(ordinal);
    const RelaxedCapture relaxed;
    CUcontext handle = nullptr;
    check(driver().cuDevicePrimaryCtxRetain(&handle, ordinal), "create a CUDA context");
    const std::lock_guard lock(mutex);
    return primaries[ordinal] = handle;
  }
};

}  // namespace

Context& Context::of(const Device& device) {
  Registry& registry = process_local<Registry>();
  CUcontext handle = registry.known(device);
  std::optional<unsigned long long> id = handle != nullptr ? id_of(handle) : std::nullopt;
  // A primary context is made on first use, and again after a reset.
  if (!id && device.context() == 0) id = id_of(handle = registry.retain(device.ordinal()));
  if (!id) refuse<DeviceError>("the CUDA context of {} has been destroyed", device.str());
  const std::lock_guard lock(registry.mutex);
  return registry.contexts.try_emplace(*id, device, handle, *id).first->second;
}

bool is_used(const Device& device) {
  check_ordinal(device.ordinal());
  return process_local<Registry>().known(device) != nullptr;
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
