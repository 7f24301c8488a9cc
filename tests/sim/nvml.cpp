// The simulated NVML. It counts in PCI order, ignores CUDA_VISIBLE_DEVICES and never starts CUDA.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "machine.hpp"

using namespace sim;

namespace {

// The values of nvmlReturn_t.
constexpr int kSuccess = 0;
constexpr int kUninitialized = 1;
constexpr int kInvalidArgument = 2;
constexpr int kNotSupported = 3;
constexpr int kNotFound = 6;
constexpr int kInsufficientSize = 7;

constexpr unsigned kMaxInstances = 7;

std::atomic<int> users = 0;

// Runs `body` if NVML is initialised and none of the pointers is null.
template <class Body, class... Pointers>
int call(Body body, Pointers... pointers) {
  if (users == 0) return kUninitialized;
  return ((pointers == nullptr) || ...) ? kInvalidArgument : body();
}

template <class T, class Value>
int give(T* result, Value value) {
  *result = static_cast<T>(value);
  return kSuccess;
}

int give_text(char* buffer, unsigned length, const std::string& text) {
  if (text.size() >= length) return kInsufficientSize;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return kSuccess;
}

}  // namespace

extern "C" {

using Handle = const Gpu*;

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
};

struct MemoryInfo {
  unsigned long long total, free, used;
};

int nvmlInit_v2() {
  ++users;
  return kSuccess;
}

int nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }

int nvmlShutdown() {
  return call([] {
    --users;
    return kSuccess;
  });
}

const char* nvmlErrorString(int code) {
  switch (code) {
    case kSuccess: return "Success";
    case kUninitialized: return "Uninitialized";
    case kInvalidArgument: return "Invalid Argument";
    case kNotSupported: return "Not Supported";
    case kNotFound: return "Not Found";
    case kInsufficientSize: return "Insufficient Size";
    default: return "Unknown Error";
  }
}

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  const int cuda = driver_version() / 1000;
  const char* release = cuda >= 13 ? "580.65.06" : (cuda == 12 ? "525.60.13" : "470.82.01");
  return call([&] { return give_text(text, length, release); }, text);
}

int nvmlSystemGetCudaDriverVersion(int* version) {
  return version != nullptr ? give(version, driver_version()) : kInvalidArgument;
}

int nvmlSystemGetCudaDriverVersion_v2(int* version) { return nvmlSystemGetCudaDriverVersion(version); }

int nvmlDeviceGetCount_v2(unsigned* count) {
  return call([&] { return give(count, gpus().size()); }, count);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* gpu) {
  return call([&] { return index < gpus().size() ? give(gpu, &gpus()[index]) : kInvalidArgument; }, gpu);
}

int nvmlDeviceGetHandleByUUID(const char* uuid, Handle* gpu) {
  const auto find = [&] {
    Handle found = find_by_uuid(uuid);
    return found != nullptr && found->uuid_text() == uuid ? give(gpu, found) : kNotFound;
  };
  return call(find, uuid, gpu);
}

int nvmlDeviceGetIndex(Handle gpu, unsigned* index) {
  return call([&] { return gpu->is_instance ? kInvalidArgument : give(index, gpu->index); }, gpu, index);
}

int nvmlDeviceGetUUID(Handle gpu, char* text, unsigned length) {
  return call([&] { return give_text(text, length, gpu->uuid_text()); }, gpu, text);
}

int nvmlDeviceGetName(Handle gpu, char* text, unsigned length) {
  return call([&] { return give_text(text, length, gpu->name); }, gpu, text);
}

int nvmlDeviceGetPciInfo_v3(Handle gpu, PciInfo* info) {
  const auto describe = [&] {
    *info = {{}, 0, gpu->pci_bus(), 0, 0x1eb810de, 0, {}};
    std::snprintf(info->legacy_bus_id, sizeof info->legacy_bus_id, "0000:%02X:00.0", info->bus & 0xff);
    std::snprintf(info->bus_id, sizeof info->bus_id, "00000000:%02X:00.0", info->bus);
    return kSuccess;
  };
  return call(describe, gpu, info);
}

int nvmlDeviceGetMemoryInfo(Handle gpu, MemoryInfo* info) {
  return call([&] { return give(info, MemoryInfo{gpu->memory, gpu->memory, 0}); }, gpu, info);
}

/// GPUs 0-3 are near the first half of the cores that this process may use, and the others near the second.
int nvmlDeviceGetCpuAffinity(Handle gpu, unsigned words, unsigned long* mask) {
  const auto describe = [&] {
    constexpr unsigned kBits = 8 * sizeof *mask;
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const int count = CPU_COUNT(&allowed);
    std::fill_n(mask, words, 0);
    int rank = 0;
    for (unsigned core = 0; core < std::min<unsigned>(words * kBits, CPU_SETSIZE); ++core) {
      if (!CPU_ISSET(core, &allowed)) continue;
      const bool near = count == 1 || (2 * rank++ < count) == (gpu->index < 4);
      if (near) mask[core / kBits] |= 1UL << core % kBits;
    }
    return kSuccess;
  };
  return call(describe, gpu, mask);
}

int nvmlDeviceGetCudaComputeCapability(Handle gpu, int* major, int* minor) {
  return call([&] { return give(major, kComputeMajor) | give(minor, kComputeMinor); }, gpu, major, minor);
}

int nvmlDeviceGetMigMode(Handle gpu, unsigned* current, unsigned* pending) {
  return call([&] { return gpu->instances.empty() ? kNotSupported : give(current, 1) | give(pending, 1); },
              gpu, current, pending);
}

int nvmlDeviceGetMaxMigDeviceCount(Handle gpu, unsigned* count) {
  return call([&] { return give(count, gpu->instances.empty() ? 0 : kMaxInstances); }, gpu, count);
}

int nvmlDeviceGetMigDeviceHandleByIndex(Handle gpu, unsigned index, Handle* instance) {
  const auto find = [&] {
    if (gpu->instances.empty()) return kNotSupported;
    if (index >= kMaxInstances) return kInvalidArgument;
    return index < gpu->instances.size() ? give(instance, &gpu->instances[index]) : kNotFound;
  };
  return call(find, gpu, instance);
}

int nvmlDeviceIsMigDeviceHandle(Handle gpu, unsigned* is_instance) {
  return call([&] { return give(is_instance, gpu->is_instance); }, gpu, is_instance);
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Handle instance, Handle* gpu) {
  const auto find = [&] {
    return instance->is_instance ? give(gpu, &gpus()[static_cast<size_t>(instance->index)])
                                 : kInvalidArgument;
  };
  return call(find, instance, gpu);
}

}  // extern "C"
