// The CUDA back end, as the rest of the library sees it: without CUDA's types.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "backend/backend.hpp"

namespace headrace::cuda {

/// Whether this build has the back end. Without it there are no GPUs.
bool is_built();

/// Starts the driver and counts the visible GPUs. It is 0 where there is no driver or no GPU.
/// Throws DeviceError where there may be a GPU that this process cannot use.
int gpu_count();

/// Throws DeviceError unless this GPU is visible.
void check_ordinal(int ordinal);

/// The calling thread's current context, or 0.
std::uintptr_t current_context();

struct ContextPlace {
  int ordinal;
  bool primary;
};
ContextPlace locate_context(std::uintptr_t context);

/// The context of a real stream.
std::uintptr_t context_of_stream(std::uintptr_t stream);

/// The GPU of device memory, and its context, which is 0 for memory from a pool.
struct MemoryPlace {
  int ordinal;
  std::uintptr_t context;
};
MemoryPlace locate_memory(Address address);

std::string gpu_name(int ordinal);

/// The one owner of everything that we hold in a context. It is made, with a primary context, on first use.
Backend& backend(const Device& device);

/// Makes a device's context current on this thread until the result is dropped.
std::shared_ptr<void> enter(const Device& device);

/// A new non-blocking stream. The pointer is its handle.
std::shared_ptr<void> make_stream(const Device& device);
void synchronize(const Device& device, std::uintptr_t stream);

}  // namespace headrace::cuda
