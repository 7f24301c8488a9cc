// Starting the driver, choosing the visible GPUs, and describing them.
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "driver/state.hpp"

using namespace sim;

namespace {

using GpuList = std::vector<const Gpu*>;

GpuList in_cuda_order() {
  GpuList order;
  for (const Gpu& gpu : gpus()) order.push_back(&gpu);
  const char* rule = std::getenv("CUDA_DEVICE_ORDER");
  if (rule == nullptr || std::strcmp(rule, "PCI_BUS_ID") != 0) {
    std::ranges::stable_sort(order, std::greater{}, &Gpu::speed);
  }
  return order;
}

bool is_uuid(const std::string& entry) { return entry.starts_with("GPU-") || entry.starts_with("MIG-"); }

const Gpu* find_by_index(const std::string& entry, const GpuList& order) {
  char* end = nullptr;
  const unsigned long index = std::strtoul(entry.c_str(), &end, 10);
  return end != entry.c_str() && index < order.size() ? order[index] : nullptr;
}

// The first entry decides between indices and UUIDs, and the list ends at the first invalid entry.
GpuList listed_gpus() {
  GpuList order = in_cuda_order();
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return order;
  GpuList listed;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    if (is_uuid(entry) != is_uuid(list)) break;
    const Gpu* gpu = is_uuid(entry) ? find_by_uuid(entry) : find_by_index(entry, order);
    if (gpu == nullptr) break;
    listed.push_back(gpu);
  }
  return listed;
}

CUresult start() {
  const GpuList listed = listed_gpus();
  if (listed.empty()) return CUDA_ERROR_NO_DEVICE;
  if (std::set(listed.begin(), listed.end()).size() != listed.size()) return CUDA_ERROR_INVALID_DEVICE;
  // A GPU in MIG mode shows one instance to a process.
  std::set<int> shown;
  for (const Gpu* gpu : listed) {
    if (!shown.insert(gpu->index).second) continue;
    state().visible.push_back(gpu->instances.empty() ? gpu : gpu->instances.data());
  }
  state().execute = setting("HEADRACE_SIM_EXECUTE", 0) != 0;
  pthread_atfork([] { state().mutex.lock(); }, [] { state().mutex.unlock(); },
                 [] {
                   state().forked = true;
                   state().mutex.unlock();
                 });
  state().initialized = true;
  return CUDA_SUCCESS;
}

int attribute_of(const Gpu& gpu, CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return kComputeMajor;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return kComputeMinor;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 8 + 32 * gpu.speed;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return emulator::kWarpSize;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return kMaxBlockThreads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return UINT16_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return 16;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return kDefaultSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return kMaxSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 4 << 20;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: return 3;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return static_cast<int>(gpu.pci_bus());
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED: return 1;
    default:
      require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, CUDA_ERROR_INVALID_VALUE,
              "no such attribute");
      return 0;
  }
}

size_t capacity(const char* buffer, int length) {
  require(buffer != nullptr && length > 0, CUDA_ERROR_INVALID_VALUE, "there is no room for the text");
  return static_cast<size_t>(length);
}

}  // namespace

const Gpu& sim::find_gpu(CUdevice device) {
  const auto ordinal = static_cast<size_t>(device);
  require(ordinal < state().visible.size(), CUDA_ERROR_INVALID_DEVICE, "no visible GPU has this ordinal");
  return *state().visible[ordinal];
}

CUresult cuInit(unsigned flags) {
  if (state().forked) return CUDA_ERROR_NOT_INITIALIZED;
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  static const CUresult result = start();
  return result;
}

CUresult cuDriverGetVersion(int* version) {
  if (version == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *version = driver_version();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return call(__func__, [&] { output(count) = static_cast<int>(state().visible.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call(__func__, [&] {
    find_gpu(ordinal);
    output(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call(__func__,
              [&] { std::snprintf(name, capacity(name, length), "%s", find_gpu(device).name.c_str()); });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return call(__func__,
              [&] { std::memcpy(output(uuid).bytes, find_gpu(device).uuid.data(), sizeof(CUuuid)); });
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
  return call(__func__, [&] {
    std::snprintf(text, capacity(text, length), "0000:%02X:00.0", find_gpu(device).pci_bus());
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return call(__func__, [&] { output(value) = attribute_of(find_gpu(device), attribute); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return call(__func__, [&] { output(bytes) = find_gpu(device).memory; });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return call(__func__, [&] { output(can) = are_peers(find_gpu(device), find_gpu(peer)) ? 1 : 0; });
}
