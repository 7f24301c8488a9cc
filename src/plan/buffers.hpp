// Giving each stage its place in scratch memory.
#pragma once

#include "plan/plan.hpp"

namespace headrace {

/// Lays out tasks one after another, keeping its working memory between them.
class BufferPlacer {
 public:
  /// Sets the levels of a task's stages and its scratch size, and makes its views count from the start
  /// of its scratch memory. A buffer takes the place of one that has been read for the last time.
  void place(Plan& plan, Task& task);

 private:
  struct Buffer {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    /// The CPU runs stages in order and the GPU by level, so a buffer is free only once its last reader has
    /// run in both orders.
    std::size_t last_reader = 0;
    int last_level = 0;
  };

  void find_lifetimes(Plan& plan, const Task& task);

  /// One for each of the task's stages.
  std::vector<Buffer> buffers_;
  /// The stages whose buffers no later stage has taken over.
  std::vector<std::size_t> holders_;
};

}  // namespace headrace
