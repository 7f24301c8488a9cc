// A context's device memory.
#pragma once

#include <map>

#include "backend/cuda/memory/loans.hpp"
#include "core/storage.hpp"

namespace headrace::cuda {

/// Device memory, with what must happen before it is read or written.
class GpuStorage : public Storage {
 public:
  /// `pooled` memory is ours, and guards its own reuse. Other memory must be held while work on it is queued.
  GpuStorage(Device device, Address address, std::shared_ptr<void> owner, Handles& home, bool pooled,
             Event ready)
      : Storage(device, address, std::move(owner)), home_(home), pooled_(pooled), ready_(std::move(ready)) {}

  Handles& home() const { return home_; }
  bool pooled() const { return pooled_; }

  Event ready() const;
  void set_ready(Event ready);
  /// Notes that work on this stream may use it, which matters for pooled memory only.
  void lend_to(std::shared_ptr<UserStream> stream);

 protected:
  /// Ends the loans and hands them over, when the storage is destroyed.
  Loans end_loans();

 private:
  Handles& home_;
  bool pooled_;
  mutable std::mutex mutex_;
  Event ready_;
  Loans loans_;
};

inline GpuStorage& on_gpu(Storage& storage) { return static_cast<GpuStorage&>(storage); }

/// Keeps freed tensors' memory for the next ones, since the driver's allocations are slow and stall the GPU.
/// A block's next user waits, on the GPU, for the streams of its loans. Freeing calls no CUDA.
class Memory {
 public:
  Memory(Device device, Handles& handles) : device_(device), handles_(handles) {}

  // The context must be current for these four.
  std::shared_ptr<GpuStorage> allocate(std::size_t bytes, const std::shared_ptr<UserStream>& stream);
  /// Memory that bypasses the cache.
  Address from_driver(std::size_t bytes);
  void to_driver(Address address, std::size_t bytes);
  /// Frees the oldest blocks until at most `bytes` are cached.
  void shrink_cache(std::size_t bytes);

  /// `in_use` counts tensors only.
  MemoryInfo info();

 private:
  class Lease;

  struct Block {
    Address address;
    Loans loans;
    /// Its place in the order of frees.
    std::uint64_t freed_at;
  };
  using Cache = std::multimap<std::size_t, Block>;

  void give_back(std::size_t bytes, Block block);
  Cache::node_type take_fitting(std::size_t bytes, const UserStream& stream, bool& any_fits);
  Cache::node_type take_oldest_above(std::size_t bytes);

  const unsigned depth_ = fork_depth();
  Device device_;
  Handles& handles_;
  /// Never held across a call to the driver: tensors are freed under Python's lock, which would wait too.
  std::mutex mutex_;
  Cache cache_;
  std::size_t cached_ = 0;
  std::atomic<std::size_t> most_in_use_ = 0;
  MemoryInfo info_;
  std::uint64_t frees_ = 0;
};

}  // namespace headrace::cuda
