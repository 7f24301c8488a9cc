// Listing the GPUs, and telling them apart.
#include "runtime/gpus.hpp"

#include "backend/cuda/cuda.hpp"
#include "core/errors.hpp"

namespace headrace {
namespace {

cuda::Gpu gpu_of(const Device& device) {
  const std::vector<cuda::Gpu> gpus = cuda::visible_gpus();
  if (device.ordinal() >= std::ssize(gpus)) cuda::refuse_missing_gpu(device.str());
  return gpus[static_cast<std::size_t>(device.ordinal())];
}

}  // namespace

std::vector<Device> devices() {
  const std::size_t count = cuda::visible_gpus().size();
  std::vector<Device> all;
  while (all.size() < count) all.push_back(Device::cuda(static_cast<int>(all.size())));
  return all;
}

std::string Device::name() const { return is_cpu() ? "CPU" : gpu_of(*this).name; }

std::optional<std::string> Device::uuid() const {
  return is_cpu() ? std::nullopt : std::optional(gpu_of(*this).uuid);
}

std::optional<int> Device::physical_index() const {
  return is_cpu() ? std::nullopt : gpu_of(*this).physical_index;
}

Device device_with_uuid(std::string_view prefix) {
  std::vector<std::string> matches;
  int ordinal = 0;
  for (int next = 0; const cuda::Gpu& gpu : cuda::visible_gpus()) {
    if (gpu.uuid.starts_with(prefix)) {
      matches.push_back(gpu.uuid);
      ordinal = next;
    }
    ++next;
  }
  if (matches.empty()) cuda::refuse_missing_gpu(std::string(prefix));
  if (matches.size() > 1)
    refuse<DeviceError>("Device: '{}' fits {}; give more of the UUID", prefix, listed(matches));
  return Device::cuda(ordinal);
}

}  // namespace headrace
