// Contexts, and each thread's stack of them.
#include "driver/newer_calls.hpp"
#include "driver/state.hpp"

using namespace sim;

namespace {

// It has no destructor, so it stays usable while a thread or the process ends.
struct ContextStack {
  std::array<Context*, 64> entries;
  size_t depth;

  Context* top() const { return depth > 0 ? entries[depth - 1] : nullptr; }

  void push(Context& context) {
    require(depth < entries.size(), CUDA_ERROR_OUT_OF_MEMORY, "contexts are pushed and never popped");
    entries[depth++] = &context;
  }

  void pop() { depth -= depth > 0 ? 1 : 0; }
};

thread_local ContextStack stack;

// The device's primary context, alive or not; or a dead ordinary context to use again.
Context& slot(CUdevice device, bool primary) {
  find_gpu(device);
  for (Context& context : state().contexts) {
    if (context.primary == primary && context.device == device && (primary || !context.alive)) return context;
  }
  Context& context = state().contexts.emplace_back();
  context.device = device;
  context.primary = primary;
  return context;
}

void activate(Context& context) {
  static unsigned long long last_id = 0;
  context.alive = true;
  context.id = ++last_id;
  ++state().contexts_created[context.gpu().index];
}

void destroy(Context& context) {
  const auto owned = [&](const auto& entry) { return entry.second.context == &context; };
  std::erase_if(state().streams, owned);
  std::erase_if(state().events, owned);
  std::erase_if(state().functions, owned);
  std::erase_if(state().modules, owned);
  free_memory_of(context);
  for (Context& other : state().contexts) other.peers.erase(&context);
  context.peers.clear();
  context.default_streams.clear();
  finish_work_of(context);
  context.alive = false;
}

}  // namespace

Context& sim::find_context(CUcontext handle) {
  for (Context& context : state().contexts) {
    if (context.handle() != handle) continue;
    require(context.alive, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was destroyed");
    return context;
  }
  throw Rejection{CUDA_ERROR_INVALID_CONTEXT, "unknown context"};
}

Context& sim::current_context() {
  require(stack.top() != nullptr, CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
  return find_context(stack.top()->handle());
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return call(__func__, [&] {
    Context& context = slot(device, true);
    output(handle) = context.handle();
    if (context.retained++ == 0) activate(context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call(__func__, [&] {
    Context& context = slot(device, true);
    require(context.retained > 0, CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    if (--context.retained == 0) destroy(context);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return call(__func__, [&] {
    output(active) = slot(device, true).alive ? 1 : 0;
    output(flags) = 0;
  });
}

// Every driver has this version, though the header of CUDA 13 no longer declares it.
extern "C" CUresult cuCtxCreate_v2(CUcontext* handle, unsigned /*flags*/, CUdevice device) {
  return call(__func__, [&] {
    Context& context = slot(device, false);
    output(handle) = context.handle();
    stack.push(context);
    activate(context);
  });
}

static CUresult create_green_context(CUgreenCtx* handle, CUdevResourceDesc /*resources*/, CUdevice device,
                                     unsigned /*flags*/) {
  return call("cuGreenCtxCreate", [&] {
    Context& primary = slot(device, true);
    if (primary.retained++ == 0) activate(primary);
    Context& green = slot(device, false);
    green.part_of = &primary;
    activate(green);
    output(handle) = reinterpret_cast<CUgreenCtx>(&green);
  });
}
SIM_EXPORT_SINCE(12040, cuGreenCtxCreate, create_green_context);

CUresult cuCtxDestroy(CUcontext handle) {
  return call(__func__, [&] {
    require(handle != nullptr, CUDA_ERROR_INVALID_VALUE, "the context is null");
    Context& context = find_context(handle);
    require(!context.primary, CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
    destroy(context);
    if (stack.top() == &context) stack.pop();
  });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
  return call(__func__, [&] { output(handle) = stack.top() != nullptr ? stack.top()->handle() : nullptr; });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return call(__func__, [&] {
    Context* context = handle != nullptr ? &find_context(handle) : nullptr;
    stack.pop();
    if (context != nullptr) stack.push(*context);
  });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  return call(__func__, [&] {
    require(handle != nullptr, CUDA_ERROR_INVALID_VALUE, "the context is null");
    stack.push(find_context(handle));
  });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
  return call(__func__, [&] {
    require(stack.top() != nullptr, CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
    if (handle != nullptr) *handle = stack.top()->handle();
    stack.pop();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return call(__func__, [&] { output(device) = current_context().device; });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return call(__func__,
              [&] { output(id) = (handle != nullptr ? find_context(handle) : current_context()).id; });
}

CUresult cuCtxSynchronize() {
  return call(__func__, [] {
    check_use_of_whole(current_context());
    finish_work_of(current_context());
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  return call(__func__, [&] {
    Context& context = current_context();
    const Context& peer = find_context(handle);
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(are_peers(context.gpu(), peer.gpu()), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
            "the GPUs are not peers");
    return context.peers.insert(&peer).second ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return call(__func__, [&] {
    current_context();
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
  });
}
