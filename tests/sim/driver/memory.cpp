// Device memory, pinned memory and copies. A device address is the host address of the same bytes.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "driver/state.hpp"

using namespace sim;
using Kind = Allocation::Kind;

namespace {

CUresult allocate(Kind kind, size_t size, CUdeviceptr& address) {
  constexpr size_t kAlignment = 256;
  Context& context = current_context();
  check_unsafe_call();
  if (kind == Kind::kDevice && !claim_memory(context.device, size)) return CUDA_ERROR_OUT_OF_MEMORY;
  void* memory = nullptr;
  if (posix_memalign(&memory, kAlignment, size) != 0) {
    if (kind == Kind::kDevice) state().bytes_allocated[context.gpu().index] -= size;
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  fill_with_junk(memory, size);
  address = reinterpret_cast<CUdeviceptr>(memory);
  state().allocations.emplace(address, Allocation{kind, address, size, context.device, &context});
  return CUDA_SUCCESS;
}

void release(const Allocation& allocation) {
  if (allocation.kind == Kind::kDevice)
    state().bytes_allocated[find_gpu(allocation.device).index] -= allocation.size;
  if (!allocation.is_callers) std::free(host_address(allocation.start));
}

void free_at(Kind kind, CUdeviceptr address, bool is_callers = false) {
  if (address == 0) return;
  current_context();
  const Allocation& allocation = find(state().allocations, address, "allocation", CUDA_ERROR_INVALID_VALUE);
  require(allocation.kind == kind && allocation.is_callers == is_callers, CUDA_ERROR_INVALID_VALUE,
          "another function allocated this memory");
  check_unsafe_call();
  if (kind == Kind::kDevice) finish_work_of(*allocation.context);
  release(allocation);
  state().allocations.erase(address);
}

// The allocation at the start of a range that must be all valid. Only mappings may adjoin.
const Allocation& device_range(CUdeviceptr address, size_t size) {
  const Allocation* first = allocation_at(address);
  require(first != nullptr, CUDA_ERROR_INVALID_VALUE, "the address is in no allocation");
  for (const Allocation* part = first;;) {
    const bool mapped = part->kind == Kind::kMapped;
    require(!mapped || !part->accessible_from.empty(), CUDA_ERROR_INVALID_VALUE,
            "cuMemSetAccess was not called");
    const CUdeviceptr end = part->start + part->size;
    if (size <= end - address) return *first;
    part = mapped ? allocation_at(end) : nullptr;
    require(part != nullptr, CUDA_ERROR_INVALID_VALUE, "the range runs past the end of its allocation");
  }
}

void check_host_range(const void* pointer, size_t size) {
  require(pointer != nullptr, CUDA_ERROR_INVALID_VALUE, "the host pointer is null");
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  if (allocation_at(address) == nullptr) return;
  require(device_range(address, size).kind == Kind::kPinned, CUDA_ERROR_INVALID_VALUE,
          "the host pointer points to device memory");
}

// Whether there is anything to do. With unified addressing, a copy may use any context's memory and stream.
bool begin_transfer(CUstream stream, size_t size) {
  current_context();
  use_stream(stream);
  return size > 0;
}

void copy_between(const Allocation& to, CUdeviceptr target, const Allocation& from, CUdeviceptr source,
                  size_t size) {
  std::memmove(host_address(target), host_address(source), size);
  if (to.device == from.device || to.kind == Kind::kPinned || from.kind == Kind::kPinned) return;
  const auto opened = [](const Allocation& memory, const Allocation& other) {
    return memory.accessible_from.contains(other.device) ||
           (other.context != nullptr && other.context->peers.contains(memory.context));
  };
  ++(opened(to, from) || opened(from, to) ? state().direct_peer_copies : state().staged_peer_copies);
}

const Allocation& range_of_context(CUdeviceptr address, size_t size, CUcontext handle) {
  const Context& context = find_context(handle);
  const Allocation& allocation = device_range(address, size);
  require(allocation.context == nullptr || allocation.context == &context, CUDA_ERROR_INVALID_VALUE,
          "the memory does not belong to the context named with it");
  return allocation;
}

template <class T>
void store(void* data, T value) {
  output(static_cast<T*>(data)) = value;
}

// Memory that the driver does not know has null attributes.
void get_attribute(void* data, CUpointer_attribute attribute, const Allocation* memory) {
  const bool known = memory != nullptr;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return store(data, known && memory->context != nullptr ? memory->context->handle() : nullptr);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store<int>(data, known ? memory->device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!known) return store<unsigned>(data, 0);
      return store<unsigned>(data, memory->kind == Kind::kPinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return store<CUdeviceptr>(data, known ? memory->start : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return store<size_t>(data, known ? memory->size : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store<unsigned>(data, 0);
    default: throw Rejection{CUDA_ERROR_NOT_SUPPORTED, "this attribute is not simulated"};
  }
}

}  // namespace

Allocation* sim::allocation_at(CUdeviceptr address) {
  const auto after = state().allocations.upper_bound(address);
  if (after == state().allocations.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return address - allocation.start < allocation.size ? &allocation : nullptr;
}

// Each context has its own address space, so another context on the same GPU is as far away as another GPU.
void sim::require_reachable(const Allocation& allocation, const Context& context, CUresult code) {
  if (allocation.kind == Kind::kPinned || allocation.context == &context ||
      context.peers.contains(allocation.context) || allocation.accessible_from.contains(context.device)) {
    return;
  }
  const std::string owner = allocation.context != nullptr ? allocation.context->describe() : "a mapping";
  throw Rejection{code, "memory of " + owner + " is out of reach of " + context.describe()};
}

bool sim::claim_memory(CUdevice device, size_t size) {
  const Gpu& gpu = find_gpu(device);
  size_t& used = state().bytes_allocated[gpu.index];
  if (size > gpu.memory - used) return false;
  used += size;
  return true;
}

// Where no kernel runs, the rest of a large buffer stays untouched, so that eight GPUs fit a small host.
void sim::fill_with_junk(void* memory, size_t size) {
  constexpr size_t kAlwaysFilled = 4 << 20;
  std::memset(memory, emulator::kJunk, state().execute ? size : std::min(size, kAlwaysFilled));
}

void sim::free_memory_of(const Context& context) {
  std::erase_if(state().allocations, [&](const auto& entry) {
    if (entry.second.context != &context) return false;
    release(entry.second);
    return true;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return call(__func__, [&] {
    current_context();
    require(size > 0, CUDA_ERROR_INVALID_VALUE, "the size is 0");
    return allocate(Kind::kDevice, size, output(address));
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned /*flags*/) {
  return call(__func__, [&] {
    void*& result = output(pointer);
    CUdeviceptr address = 0;
    current_context();
    const CUresult code = size > 0 ? allocate(Kind::kPinned, size, address) : CUDA_SUCCESS;
    result = host_address(address);
    return code;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return call(__func__, [&] { free_at(Kind::kDevice, address); });
}

CUresult cuMemFreeHost(void* pointer) {
  return call(__func__, [&] { free_at(Kind::kPinned, reinterpret_cast<CUdeviceptr>(pointer)); });
}

CUresult cuMemHostRegister(void* pointer, size_t size, unsigned /*flags*/) {
  return call(__func__, [&] {
    Context& context = current_context();
    check_unsafe_call();
    const auto start = reinterpret_cast<CUdeviceptr>(pointer);
    require(start != 0 && size > 0, CUDA_ERROR_INVALID_VALUE, "the range is empty");
    const auto next = state().allocations.lower_bound(start);
    require(
        allocation_at(start) == nullptr && (next == state().allocations.end() || next->first >= start + size),
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the driver already knows a part of the range");
    if (std::getenv("HEADRACE_SIM_NO_REGISTERING") != nullptr) return CUDA_ERROR_NOT_SUPPORTED;
    state().allocations.emplace(
        start, Allocation{Kind::kPinned, start, size, context.device, &context, {}, {}, /*is_callers=*/true});
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return call(__func__,
              [&] { free_at(Kind::kPinned, reinterpret_cast<CUdeviceptr>(pointer), /*is_callers=*/true); });
}

CUresult cuMemGetInfo(size_t* available, size_t* total) {
  return call(__func__, [&] {
    const Gpu& gpu = current_context().gpu();
    if (available != nullptr) *available = gpu.memory - state().bytes_allocated[gpu.index];
    if (total != nullptr) *total = gpu.memory;
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  return call(__func__, [&] {
    if (!begin_transfer(stream, size)) return;
    device_range(target, size);
    check_host_range(source, size);
    std::memcpy(host_address(target), source, size);
  });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  return call(__func__, [&] {
    if (!begin_transfer(stream, size)) return;
    device_range(source, size);
    check_host_range(target, size);
    std::memcpy(target, host_address(source), size);
  });
}

// Only from a device to the host.
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return call(__func__, [&] {
    require(copy->srcMemoryType == CU_MEMORYTYPE_DEVICE && copy->dstMemoryType == CU_MEMORYTYPE_HOST &&
                copy->WidthInBytes <= std::min(copy->srcPitch, copy->dstPitch),
            CUDA_ERROR_INVALID_VALUE, "the kinds of memory or the pitches are wrong");
    if (!begin_transfer(stream, copy->WidthInBytes * copy->Height)) return;
    device_range(copy->srcDevice, (copy->Height - 1) * copy->srcPitch + copy->WidthInBytes);
    check_host_range(copy->dstHost, (copy->Height - 1) * copy->dstPitch + copy->WidthInBytes);
    for (size_t y = 0; y < copy->Height; ++y) {
      std::memcpy(static_cast<char*>(copy->dstHost) + y * copy->dstPitch,
                  host_address(copy->srcDevice + y * copy->srcPitch), copy->WidthInBytes);
    }
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t size) {
  return cuMemcpyHtoDAsync(target, source, size, nullptr);
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t size) {
  return cuMemcpyDtoHAsync(target, source, size, nullptr);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return call(__func__, [&] {
    if (!begin_transfer(stream, size)) return;
    copy_between(device_range(target, size), target, device_range(source, size), source, size);
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext target_context, CUdeviceptr source,
                           CUcontext source_context, size_t size, CUstream stream) {
  return call(__func__, [&] {
    if (!begin_transfer(stream, size)) return;
    copy_between(range_of_context(target, size, target_context), target,
                 range_of_context(source, size, source_context), source, size);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
  return call(__func__, [&] {
    if (!begin_transfer(stream, size)) return;
    require_reachable(device_range(target, size), *find_stream(stream).context, CUDA_ERROR_INVALID_VALUE);
    std::memset(host_address(target), value, size);
  });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return call(__func__, [&] {
    const Allocation* allocation = allocation_at(address);
    if (allocation == nullptr) return CUDA_ERROR_INVALID_VALUE;
    get_attribute(data, attribute, allocation);
    return CUDA_SUCCESS;
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                                CUdeviceptr address) {
  return call(__func__, [&] {
    require(attributes != nullptr && data != nullptr, CUDA_ERROR_INVALID_VALUE, "an array is null");
    for (unsigned i = 0; i < count; ++i) get_attribute(data[i], attributes[i], allocation_at(address));
  });
}
