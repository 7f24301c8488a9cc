// Host memory for pixels. Touching fresh small pages would take a fifth of a training batch's time.
#pragma once

#include <atomic>

#include "core/storage.hpp"

namespace headrace::cpu {

/// Memory for the calling thread's task, which its next task will use again.
std::shared_ptr<Storage> borrow_scratch(std::size_t bytes);

/// Counts the memory of results, and keeps the last large block that was freed for the next batch.
///
/// It holds no lock, since a forked child frees what its parent allocated.
class ResultMemory {
 public:
  ~ResultMemory() { empty_cache(); }

  std::shared_ptr<Storage> allocate(std::size_t bytes);
  void empty_cache() { discard(swap_spare(nullptr)); }
  MemoryInfo info() const { return {in_use_, reserved_, peak_}; }

 private:
  struct Block {
    std::shared_ptr<Storage> storage;
    std::size_t bytes;
  };

  std::unique_ptr<Block> swap_spare(std::unique_ptr<Block> block);
  void discard(std::unique_ptr<Block> block);

  std::atomic<Block*> spare_{nullptr};
  std::atomic<std::size_t> in_use_{0};
  std::atomic<std::size_t> reserved_{0};
  std::atomic<std::size_t> peak_{0};
};

}  // namespace headrace::cpu
