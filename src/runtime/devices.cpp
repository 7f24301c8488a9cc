#include "runtime/devices.hpp"

#include <charconv>

#include "backend/cpu/cpu.hpp"
#include "backend/cuda/cuda.hpp"
#include "core/environment.hpp"
#include "runtime/gpus.hpp"

namespace headrace {
namespace {

constinit Neighbours neighbours;

// A rank may not have chosen its current context. torch's guards make GPU 0's current as soon as anything
// has used that GPU, and until then they leave current whichever was used last.
bool is_accident(const Device& current, std::int64_t rank) {
  if (current.context() != 0 || current.ordinal() == rank) return false;
  return current.ordinal() == 0 ||
         (neighbours.is_left_current != nullptr && neighbours.is_left_current(current.ordinal()));
}

}  // namespace

void set_neighbours(const Neighbours& given) { neighbours = given; }

Device Device::cuda(int ordinal) {
  if (ordinal < 0) refuse("Device: the ordinal is {}, but must be 0 or more; the CPU is 'cpu'", ordinal);
  return {ordinal, 0};
}

Device Device::parse(std::string_view text) {
  if (text == "cpu" || text == "cpu:0") return cpu();
  if (text == "cuda") {
    const Device device = default_device();
    return device.is_cpu() ? cuda(0) : device;
  }
  if (text.starts_with("GPU-") || text.starts_with("MIG-")) return device_with_uuid(text);
  const std::string_view number = text.starts_with("cuda:") ? text.substr(5) : text;
  int ordinal = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), ordinal);
  if (error != std::errc{} || end != number.end()) {
    refuse("Device: got '{}', but a device is 'cpu', 'cuda', 'cuda:N', a number or a GPU's UUID", text);
  }
  return cuda(ordinal);
}

Device Device::from_context(std::uintptr_t context) {
  if (context == 0) refuse("Device.from_context: the handle is 0, which is no context");
  const cuda::ContextPlace place = cuda::locate_context(context);
  return {place.ordinal, place.primary ? 0 : context};
}

std::string Device::str() const {
  if (is_cpu()) return "cpu";
  return context_ == 0 ? fmt::format("cuda:{}", ordinal_)
                       : fmt::format("cuda:{} (context {:#x})", ordinal_, context_);
}

Device default_device() {
  const int count = cuda::gpu_count();
  if (count == 0) return Device::cpu();
  // Some launchers set -1 for "no rank".
  const std::int64_t rank = count == 1 ? -1 : integer_variable("LOCAL_RANK").value_or(-1);
  if (const std::uintptr_t context = cuda::current_context(); context != 0) {
    const Device current = Device::from_context(context);
    if (rank < 0 || rank >= count || !is_accident(current, rank)) return current;
  }
  if (rank >= count) {
    refuse<DeviceError>(
        "LOCAL_RANK is {}, but only {} GPUs are visible; start fewer ranks, or pass device=", rank, count);
  }
  return Device::cuda(static_cast<int>(std::max<std::int64_t>(rank, 0)));
}

Device device_on_gpu(int ordinal) {
  const std::uintptr_t current = cuda::current_context();
  const bool here = current != 0 && cuda::locate_context(current).ordinal == ordinal;
  return here ? Device::from_context(current) : Device::cuda(ordinal);
}

Device device_of_memory(Address address) {
  const cuda::MemoryPlace place = cuda::locate_memory(address);
  return place.context != 0 ? Device::from_context(place.context) : device_on_gpu(place.ordinal);
}

Backend& backend_of(const Device& device) { return device.is_cpu() ? cpu::backend() : cuda::backend(device); }

void free_idle_memory(const Device& device) {
  const std::shared_ptr<void> entered = cuda::enter(device);
  backend_of(device).empty_cache();
  if (neighbours.free_idle_memory != nullptr) neighbours.free_idle_memory(device.ordinal());
}

std::shared_ptr<Storage> allocate_on(const Device& device, std::size_t bytes, const Stream& stream) {
  Backend& backend = backend_of(device);
  return with_room_on(device, [&] { return backend.allocate(bytes, stream); });
}

MemoryInfo memory_info(const Device& device) {
  return device.is_cpu() || cuda::is_used(device) ? backend_of(device).memory() : MemoryInfo{};
}

void empty_cache(const Device& device) {
  if (device.is_cpu() || cuda::is_used(device)) backend_of(device).empty_cache();
}

Stream::Stream(const Device& device) : device_(device) {
  if (device.is_cpu()) return;
  owner_ = with_room_on(device, [&] { return cuda::make_stream(device); });
  handle_ = address_of(owner_.get());
}

Stream Stream::wrap(std::uintptr_t handle, std::optional<Device> device) {
  Stream stream;
  stream.handle_ = handle;
  stream.device_ = is_default_stream(handle) ? device : cuda::device_of_stream(handle);
  return stream;
}

void Stream::synchronize() const {
  const Device device = device_ ? *device_ : default_device();
  if (!device.is_cpu()) cuda::synchronize(device, handle_);
}

DeviceChoice::DeviceChoice(std::string_view operation, const std::optional<Device>& device,
                           const Stream& stream)
    : operation_(operation) {
  if (device) require(*device, "the call");
  if (stream.device()) require(*stream.device(), "the stream");
}

void DeviceChoice::require(const Device& device, std::string_view what) {
  if (!device_) {
    device_ = device;
    reason_ = what;
  } else if (device != *device_) {
    refuse<DeviceError>("{}: {} is on {}, but {} is on {}; use one device for both, or copy with Tensor.to()",
                        operation_, what, device.str(), reason_, device_->str());
  }
}

}  // namespace headrace
