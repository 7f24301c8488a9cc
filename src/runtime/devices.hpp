// Choosing the device of a call, and its back end.
#pragma once

#include <optional>
#include <string>

#include "backend/backend.hpp"

namespace headrace {

Backend& backend_of(const Device& device);

/// The thread's current context if that is on this GPU, else the GPU's primary one.
Device device_on_gpu(int ordinal);

/// The legacy and per-thread default streams exist in every context.
inline bool is_default_stream(std::uintptr_t handle) { return handle <= 2; }

/// The device that holds GPU memory at `address`.
Device device_of_memory(Address address);

/// Collects all that ties a call to a device, and refuses a second device with a message that names both.
class DeviceChoice {
 public:
  DeviceChoice(std::string_view operation, const std::optional<Device>& device, const Stream& stream);

  void require(const Device& device, std::string_view what);
  /// The device that was required, or else the default one.
  Device get() const { return device_ ? *device_ : default_device(); }

 private:
  std::string_view operation_;
  std::optional<Device> device_;
  std::string reason_;
};

}  // namespace headrace
