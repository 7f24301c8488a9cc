// Virtual memory management. Physical memory is a memfd, so it is shared between processes and outlives its
// maker as the real one does. The file ends with the GPU's UUID, since ordinals differ between processes.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "driver/state.hpp"

using namespace sim;

namespace {

constexpr size_t kGranularity = 2 << 20;
constexpr int kReserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
using Uuid = decltype(Gpu::uuid);

void require_granular(size_t size) {
  require(size > 0 && size % kGranularity == 0, CUDA_ERROR_INVALID_VALUE,
          "the size is no multiple of the granularity");
}

void require_system(bool succeeded) {
  require(succeeded, CUDA_ERROR_OPERATING_SYSTEM, "a system call failed");
}

CUdevice device_at(const CUmemLocation& location) {
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_INVALID_VALUE,
          "the location is no device");
  find_gpu(location.id);
  return location.id;
}

CUdevice device_of(const CUmemAllocationProp* properties) {
  require(properties != nullptr && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED,
          CUDA_ERROR_INVALID_VALUE, "the allocation type must be PINNED");
  return device_at(properties->location);
}

std::shared_ptr<PhysicalMemory>& find_physical(CUmemGenericAllocationHandle handle) {
  return find(state().physical, handle, "memory handle", CUDA_ERROR_INVALID_VALUE);
}

// The mappings that make up exactly this range.
std::vector<Allocation*> mappings(CUdeviceptr address, size_t size) {
  require_granular(size);
  std::vector<Allocation*> found;
  for (CUdeviceptr next = address; next != address + size; next += found.back()->size) {
    found.push_back(&find(state().allocations, next, "mapping", CUDA_ERROR_INVALID_VALUE));
    require(found.back()->kind == Allocation::Kind::kMapped, CUDA_ERROR_INVALID_VALUE,
            "the range is not mapped");
  }
  return found;
}

void require_unmapped(CUdeviceptr address, size_t size) {
  const auto next = state().allocations.lower_bound(address);
  require(allocation_at(address) == nullptr &&
              (next == state().allocations.end() || next->first >= address + size),
          CUDA_ERROR_INVALID_VALUE, "part of the range is mapped");
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the device was checked when the memory was made.
PhysicalMemory::~PhysicalMemory() {
  if (file >= 0) close(file);
  if (!imported) state().bytes_allocated[find_gpu(device).index] -= size;
}

CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*option*/) {
  return call(__func__, [&] {
    device_of(properties);
    output(granularity) = kGranularity;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
                     unsigned long long /*flags*/) {
  return call(__func__, [&] {
    check_unsafe_call();
    auto& result = output(handle);
    const CUdevice device = device_of(properties);
    require_granular(size);
    if (!claim_memory(device, size)) return CUDA_ERROR_OUT_OF_MEMORY;
    const auto memory = std::make_shared<PhysicalMemory>();
    memory->size = size;
    memory->device = device;
    memory->exportable = (properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) != 0;
    memory->file = memfd_create("simulated-gpu-memory", MFD_CLOEXEC);
    const Uuid& uuid = find_gpu(device).uuid;
    require_system(pwrite(memory->file, uuid.data(), uuid.size(), static_cast<off_t>(size)) == sizeof(Uuid));
    void* bytes = mmap(nullptr, size, PROT_WRITE, MAP_SHARED, memory->file, 0);
    require_system(bytes != MAP_FAILED);
    fill_with_junk(bytes, size);
    munmap(bytes, size);
    result = add(state().physical, memory);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return call(__func__, [&] {
    find_physical(handle);
    state().physical.erase(handle);
  });
}

CUresult cuMemExportToShareableHandle(void* shareable, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long /*flags*/) {
  return call(__func__, [&] {
    const PhysicalMemory& memory = *find_physical(handle);
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && memory.exportable, CUDA_ERROR_INVALID_VALUE,
            "the memory was not created for this type of handle");
    int& file = output(static_cast<int*>(shareable));
    file = fcntl(memory.file, F_DUPFD_CLOEXEC, 0);
    require_system(file >= 0);
  });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* shareable,
                                        CUmemAllocationHandleType type) {
  return call(__func__, [&] {
    auto& result = output(handle);
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, CUDA_ERROR_NOT_SUPPORTED,
            "not a file descriptor");
    const auto file = static_cast<int>(reinterpret_cast<std::intptr_t>(shareable));
    struct stat status {};
    Uuid uuid{};
    require(fstat(file, &status) == 0 && status.st_size % kGranularity == sizeof(Uuid),
            CUDA_ERROR_INVALID_VALUE, "the file descriptor is not exported memory");
    const size_t size = static_cast<size_t>(status.st_size) - sizeof(Uuid);
    require_system(pread(file, uuid.data(), uuid.size(), static_cast<off_t>(size)) == sizeof(Uuid));
    const auto gpu = std::ranges::find(state().visible, uuid, &Gpu::uuid);
    require(gpu != state().visible.end(), CUDA_ERROR_INVALID_DEVICE, "the memory's GPU is not visible here");
    const auto memory = std::make_shared<PhysicalMemory>();
    memory->imported = true;
    memory->size = size;
    memory->device = static_cast<CUdevice>(gpu - state().visible.begin());
    memory->file = fcntl(file, F_DUPFD_CLOEXEC, 0);
    require_system(memory->file >= 0);
    result = add(state().physical, memory);
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr /*hint*/,
                             unsigned long long /*flags*/) {
  return call(__func__, [&] {
    auto& result = output(address);
    require_granular(size);
    require((alignment & (alignment - 1)) == 0, CUDA_ERROR_INVALID_VALUE, "the alignment is no power of two");
    alignment = std::max(alignment, kGranularity);
    void* padded = mmap(nullptr, size + alignment, PROT_NONE, kReserved, -1, 0);
    if (padded == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    const size_t before = -reinterpret_cast<CUdeviceptr>(padded) % alignment;
    result = reinterpret_cast<CUdeviceptr>(padded) + before;
    if (before > 0) munmap(padded, before);
    munmap(host_address(result + size), alignment - before);
    state().reservations[result] = size;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  return call(__func__, [&] {
    require(find(state().reservations, address, "reservation", CUDA_ERROR_INVALID_VALUE) == size,
            CUDA_ERROR_INVALID_VALUE, "the reservation has another size");
    require_unmapped(address, size);
    munmap(host_address(address), size);
    state().reservations.erase(address);
  });
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long /*flags*/) {
  return call(__func__, [&] {
    check_unsafe_call();
    const auto& memory = find_physical(handle);
    require(offset == 0 && size == memory->size, CUDA_ERROR_NOT_SUPPORTED,
            "memory is mapped whole or not at all");
    const auto holds_range = [&](const auto& reservation) {
      return reservation.first <= address && address + size <= reservation.first + reservation.second;
    };
    require(address % kGranularity == 0 && std::ranges::any_of(state().reservations, holds_range),
            CUDA_ERROR_INVALID_VALUE, "the range is misaligned or not reserved");
    require_unmapped(address, size);
    require_system(mmap(host_address(address), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                        memory->file, 0) != MAP_FAILED);
    state().allocations.emplace(
        address, Allocation{Allocation::Kind::kMapped, address, size, memory->device, nullptr, memory});
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  return call(__func__, [&] {
    check_unsafe_call();
    for (const Allocation* mapping : mappings(address, size))
      state().allocations.erase(CUdeviceptr{mapping->start});
    require_system(mmap(host_address(address), size, PROT_NONE, kReserved | MAP_FIXED, -1, 0) != MAP_FAILED);
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* access, size_t count) {
  return call(__func__, [&] {
    require(access != nullptr && count > 0, CUDA_ERROR_INVALID_VALUE, "no access is described");
    for (Allocation* mapping : mappings(address, size)) {
      for (size_t i = 0; i < count; ++i) {
        const CUdevice device = device_at(access[i].location);
        require(device == mapping->device || are_peers(find_gpu(device), find_gpu(mapping->device)),
                CUDA_ERROR_INVALID_DEVICE, "the GPU is no peer of the memory's GPU");
        if (access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_NONE) {
          mapping->accessible_from.erase(device);
        } else {
          mapping->accessible_from.insert(device);
        }
      }
    }
  });
}
