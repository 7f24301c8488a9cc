// Choosing the device of a call, and its back end.
#pragma once

#include <optional>
#include <string>

#include "backend/backend.hpp"

namespace headrace {

Backend& backend_of(const Device& device);

/// What the program's other GPU libraries can do and tell. Either is null without them, and is called with
/// none of our locks held.
struct Neighbours {
  /// Gives the memory that they keep for reuse back to the driver. The GPU's context is current.
  void (*free_idle_memory)(int ordinal) = nullptr;
  /// Whether they only left this GPU's context current, and the program did not choose it.
  bool (*is_left_current)(int ordinal) = nullptr;
};
/// Call it before any other thread uses the library.
void set_neighbours(const Neighbours& neighbours);

/// Frees the GPU memory that this library and the program's other libraries keep only for reuse.
void free_idle_memory(const Device& device);

/// Runs `work`, and where that finds the GPU full, once more after `free_idle_memory`.
template <class Work>
auto with_room_on(const Device& device, Work work) {
  try {
    return work();
  } catch (const OutOfMemoryError&) {
    if (device.is_cpu()) throw;
  }
  free_idle_memory(device);
  return work();
}

/// Memory whose first use is on `stream`.
std::shared_ptr<Storage> allocate_on(const Device& device, std::size_t bytes, const Stream& stream);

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
