// Where work runs. These are plain values that hold no CUDA types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

/// The CPU, or one CUDA context on one GPU.
class Device {
 public:
  static Device cpu() noexcept { return {-1, 0}; }
  /// The primary context of the GPU with this CUDA ordinal. CUDA is not started until it is used.
  static Device cuda(int ordinal);
  /// Reads "cpu", "cuda", "cuda:1", "1", or enough of a "GPU-" or "MIG-" UUID to tell the visible GPUs apart.
  static Device parse(std::string_view text);
  /// A `CUcontext` that the caller made, and keeps alive while it is in use.
  static Device from_context(std::uintptr_t context);

  bool is_cpu() const noexcept { return ordinal_ < 0; }
  /// The CUDA ordinal in this process, or -1 for the CPU.
  int ordinal() const noexcept { return ordinal_; }
  /// The `CUcontext`, or 0 for a primary context and for the CPU.
  std::uintptr_t context() const noexcept { return context_; }
  /// "cpu" or "cuda:1", followed by the context where that is not the primary one.
  std::string str() const;

  // Like `devices()`, these three do not start CUDA. They throw DeviceError for a GPU that is not there.

  /// The model, or "CPU".
  std::string name() const;
  /// "GPU-..." or "MIG-...", which means the same GPU in every process. The CPU has none.
  std::optional<std::string> uuid() const;
  /// The index that nvidia-smi shows. There is none for the CPU, or where NVML is missing.
  std::optional<int> physical_index() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  Device(int ordinal, std::uintptr_t context) noexcept : ordinal_(ordinal), context_(context) {}

  int ordinal_;
  std::uintptr_t context_;
};

/// A queue of work on a device. The default value is the legacy default stream of whichever device is used.
class Stream {
 public:
  Stream() = default;
  /// Makes a new non-blocking stream, which lives as long as any copy of this value.
  explicit Stream(const Device& device);
  /// Refers to the caller's `CUstream`. The handles 0, 1 and 2 belong to no device unless one is given.
  static Stream wrap(std::uintptr_t handle, std::optional<Device> device = std::nullopt);

  std::uintptr_t handle() const noexcept { return handle_; }
  const std::optional<Device>& device() const noexcept { return device_; }
  /// Waits for all work queued so far.
  void synchronize() const;

 private:
  std::uintptr_t handle_ = 0;
  std::optional<Device> device_;
  std::shared_ptr<void> owner_;
};

/// The visible GPUs. It does not start CUDA in this process.
std::vector<Device> devices();

/// The thread's current CUDA context, else the only GPU, GPU `LOCAL_RANK`, GPU 0, or the CPU without one. It
/// starts CUDA. Where `LOCAL_RANK` names a visible GPU, the current context counts only if the caller made
/// it, or if the thread has selected a GPU other than 0.
Device default_device();

/// Bytes of a device's memory that this library holds, for tensors and as scratch.
struct MemoryInfo {
  std::size_t in_use = 0;    ///< Held by live tensors and by batches in flight.
  std::size_t reserved = 0;  ///< `in_use`, plus what is kept for reuse.
  std::size_t peak = 0;      ///< The most that was ever reserved.
};

MemoryInfo memory_info(const Device& device);

/// Waits for this library's own work, and frees the tensors, scratch memory and page-locked memory kept for
/// reuse.
void empty_cache(const Device& device);

}  // namespace headrace
