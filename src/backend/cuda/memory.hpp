// A context's device memory.
#pragma once

#include <map>

#include "backend/cuda/handles.hpp"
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
  /// Notes that work in a context other than its own may use it.
  void lend_to(Handles& context);

 protected:
  std::vector<Handles*> borrowers_;

 private:
  Handles& home_;
  bool pooled_;
  mutable std::mutex mutex_;
  Event ready_;
};

inline GpuStorage& on_gpu(Storage& storage) { return static_cast<GpuStorage&>(storage); }

/// Keeps freed tensors' memory for the next ones, since the driver's allocations are slow and stall the GPU.
///
/// A consumer may drop a tensor while its kernels still read it, on a stream that we were never told of
/// or that is gone by now. So a block's next user waits, on the GPU, for all that the whole context had
/// queued when the block was taken again. Freeing is then only a note, and calls no CUDA.
class Memory {
 public:
  Memory(Device device, Handles& handles) : device_(device), handles_(handles) {}

  // The context must be current for these four.
  std::shared_ptr<GpuStorage> allocate(std::size_t bytes);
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
    std::vector<Handles*> borrowers;
    /// Its place in the order of frees.
    std::uint64_t freed_at;
  };
  using Cache = std::multimap<std::size_t, Block>;

  void give_back(std::size_t bytes, Block block);
  Cache::node_type take_fitting(std::size_t bytes);
  Cache::node_type take_oldest_above(std::size_t bytes);
  Event guard_for(const Block& block);

  const unsigned depth_ = fork_depth();
  Device device_;
  Handles& handles_;
  /// Never held across a call to the driver: tensors are freed under Python's lock, which would wait too.
  std::mutex mutex_;
  Cache cache_;
  std::size_t cached_ = 0;
  std::atomic<std::size_t> most_in_use_ = 0;
  MemoryInfo info_;
  std::atomic<std::uint64_t> frees_ = 0;

  std::mutex guard_mutex_;
  /// Passes after all uses of the blocks up to free number `guarded_`.
  Event guard_;
  std::uint64_t guarded_ = 0;
};

}  // namespace headrace::cuda
