// Memory that goes to another process. It is virtual memory, shared by file descriptor, since the driver
// counts the references to that: it outlives its sender, and can also be opened where it was made.
#include <algorithm>

#include "backend/cuda/context.hpp"
#include "backend/cuda/cuda.hpp"

namespace headrace::cuda {
namespace {

constexpr CUmemAllocationHandleType kByFile = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

CUmemLocation location_of(const Device& device) {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = device.ordinal();
  return location;
}

// One reference to physical memory, and its addresses here. No work may use it when it is destroyed.
class Mapping {
 public:
  Mapping(CUmemGenericAllocationHandle memory, std::size_t bytes) : memory_(memory), bytes_(bytes) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (is_inherited()) return;
    if (mapped_) api_.cuMemUnmap(address_, bytes_);
    if (address_ != 0) api_.cuMemAddressFree(address_, bytes_);
    api_.cuMemRelease(memory_);
  }

  Address map(const Device& device) {
    check(api_.cuMemAddressReserve(&address_, bytes_, 0, 0, 0), "reserve addresses for a shared tensor");
    check(api_.cuMemMap(address_, bytes_, 0, memory_, 0), "map a shared tensor");
    mapped_ = true;
    const CUmemAccessDesc access{location_of(device), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check(api_.cuMemSetAccess(address_, bytes_, &access, 1), "open a shared tensor to its GPU");
    return address_;
  }

  bool is_inherited() const { return fork_depth() != depth_; }

 private:
  const Driver& api_ = driver();
  const unsigned depth_ = fork_depth();
  CUmemGenericAllocationHandle memory_;
  std::size_t bytes_;
  CUdeviceptr address_ = 0;
  bool mapped_ = false;
};

// Consumers may still read it when it is dropped, so it is unmapped only after their work.
class ReceivedStorage final : public GpuStorage {
 public:
  ReceivedStorage(const Device& device, Context& context, const std::shared_ptr<Mapping>& mapping)
      : GpuStorage(device, mapping->map(device), nullptr, context.handles(), true, nullptr),
        deferred_(context.deferred_release()),
        mapping_(mapping) {}
  ~ReceivedStorage() override {
    if (mapping_->is_inherited()) return;
    deferred_.until_over(end_loans(), std::move(mapping_));
  }

 private:
  DeferredRelease& deferred_;
  std::shared_ptr<Mapping> mapping_;
};

}  // namespace

std::optional<SharedMemory> share(const std::shared_ptr<Storage>& from, Extent extent) {
  const Device& device = from->device();
  Context& context = Context::of(device);
  context.deferred_release().drop_finished();
  const ContextScope scope(context.handles().context());
  const Driver& api = driver();
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = kByFile;
  properties.location = location_of(device);
  std::size_t granule = 0;
  CUresult result =
      api.cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  if (result == CUDA_ERROR_NOT_SUPPORTED) return std::nullopt;
  check(result, "read the granularity of shared GPU memory");

  SharedMemory shared{-1, round_up(std::max<std::size_t>(extent.bytes, 1), granule),
                      visible_gpus().at(device.ordinal()).uuid};
  CUmemGenericAllocationHandle memory = 0;
  result = api.cuMemCreate(&memory, shared.bytes, &properties, 0);
  if (result == CUDA_ERROR_NOT_SUPPORTED) return std::nullopt;
  check(result, "allocate GPU memory to send a tensor");
  Mapping mapping(memory, shared.bytes);
  context.copy(
      from, extent.first,
      std::make_shared<GpuStorage>(device, mapping.map(device), nullptr, context.handles(), true, nullptr),
      extent.bytes, {});
  context.synchronize(nullptr);
  check(api.cuMemExportToShareableHandle(&shared.file, memory, kByFile, 0), "export a tensor's memory");
  return shared;
}

int ordinal_of(const SharedMemory& shared) {
  const std::vector<Gpu> gpus = gpu_count() > 0 ? visible_gpus() : std::vector<Gpu>{};
  if (const auto found = std::ranges::find(gpus, shared.gpu, &Gpu::uuid); found != gpus.end())
    return static_cast<int>(found - gpus.begin());
  refuse<DeviceError>(
      "cannot receive a Tensor that is on {}, which this process does not see; add that GPU to "
      "CUDA_VISIBLE_DEVICES, or send tensor.to('cpu')",
      shared.gpu);
}

std::shared_ptr<Storage> receive(const SharedMemory& shared, const Device& device) {
  Context& context = Context::of(device);
  context.deferred_release().drop_finished();
  const ContextScope scope(context.handles().context());
  CUmemGenericAllocationHandle memory = 0;
  check(driver().cuMemImportFromShareableHandle(&memory, as_handle<void*>(shared.file), kByFile),
        "open a tensor from another process");
  return std::make_shared<ReceivedStorage>(device, context, std::make_shared<Mapping>(memory, shared.bytes));
}

}  // namespace headrace::cuda
