// The CUDA back end, as the rest of the library sees it: without CUDA's types.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace headrace::cuda {

/// Whether this build has the back end. Without it there are no GPUs.
bool is_built();

// From here to `refuse_missing_gpu`, nothing starts CUDA in this process.

/// A whole GPU or a MIG instance.
struct Gpu {
  /// Starts with "GPU-" or "MIG-".
  std::string uuid;
  std::string name;
  /// NVML's index of the whole GPU, which is the one that nvidia-smi shows.
  std::optional<int> physical_index;
  /// In bytes. Only `machine()` has it, and not for a GPU that shares the host's memory.
  std::optional<std::size_t> memory = std::nullopt;
};

/// What NVML knows. It ignores CUDA_VISIBLE_DEVICES.
struct Machine {
  /// Such as "580.65.06", or empty without NVML.
  std::string driver_release;
  /// In PCI order, each followed by its MIG instances.
  std::vector<Gpu> gpus;
  /// NVML described every GPU, and none is in MIG mode.
  bool plain = false;
};
const Machine& machine();

/// The visible GPUs by ordinal: CUDA's own answer once anyone has started it here, else the one it would
/// give.
std::vector<Gpu> visible_gpus();

/// The newest CUDA that the driver supports, as 1000 * major + 10 * minor, or nothing without a driver.
std::optional<int> driver_cuda_version();

/// Throws a DeviceError that says why `wanted` is not there, and lists what is.
[[noreturn]] void refuse_missing_gpu(const std::string& wanted);

/// Whether the source is a file that the host decodes, or may choose to. A call waits until such files are
/// decoded. This does not start CUDA.
bool needs_host_decoder(const Source& source);

/// For tests and benchmarks: where the files go that either the host or the GPU can decode. `Shared`
/// is like `Gpu`, but a decoder that can leave a step to the host does so.
enum class Routing : std::uint8_t { ByCost, Gpu, Host, Shared };
void set_routing(Routing wanted);

/// For tests and benchmarks: how many loads each decoder has completed in this process.
std::map<std::string, std::uint64_t> decoded_loads();

/// For tests and benchmarks: who has decoded this process's runs of video packets, why NVDEC left some to the
/// host, and how many of its decoders were made.
std::map<std::string, std::uint64_t> video_counts();

/// What a GPU's video engines decode.
struct VideoSupport {
  int engines = 0;
  std::vector<std::string> codecs;
  /// Why the host decodes all video, if it does.
  std::string absence;
};
VideoSupport video_support(const Device& device);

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

/// The device of a real stream, or nothing while it captures a graph, which the question could invalidate.
std::optional<Device> device_of_stream(std::uintptr_t stream);

/// Throws DeviceError where a stream is part of a graph capture. A default stream's context must be current.
void refuse_capture(std::uintptr_t stream);

/// From now on, no library's allocations and waits on this thread break another thread's graph capture.
void relax_capture_mode();

/// The GPU of device memory, and its context, which is 0 for memory from a pool.
struct MemoryPlace {
  int ordinal;
  std::uintptr_t context;
};
MemoryPlace locate_memory(Address address);

/// The one owner of everything that we hold in a context. It is made, with a primary context, on first use.
Backend& backend(const Device& device);

/// Whether `backend` has been called for this device. It creates no context.
bool is_used(const Device& device);

/// Ends the thread that gives finished work's memory back to its owners. Call it before the owners, such as
/// Python, shut down.
void stop_background_work();

/// GPU memory that another process can open. The holder closes `file`.
struct SharedMemory {
  int file;
  std::size_t bytes;
  /// The GPU's UUID, since ordinals differ between processes.
  std::string gpu;
};
/// A finished copy of part of `from`, or nothing where the system cannot share GPU memory.
std::optional<SharedMemory> share(const std::shared_ptr<Storage>& from, Extent extent);
/// Throws DeviceError unless this process sees the memory's GPU.
int ordinal_of(const SharedMemory& shared);
std::shared_ptr<Storage> receive(const SharedMemory& shared, const Device& device);

/// Makes a device's context current on this thread until the result is dropped.
std::shared_ptr<void> enter(const Device& device);

/// A new non-blocking stream. The pointer is its handle.
std::shared_ptr<void> make_stream(const Device& device);
void synchronize(const Device& device, std::uintptr_t stream);

}  // namespace headrace::cuda
