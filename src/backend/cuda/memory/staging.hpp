// Page-locked host memory, from which the GPU copies while the host goes on.
#pragma once

#include <list>
#include <map>

#include "backend/cuda/driver/handles.hpp"

namespace headrace::cuda {

class PinnedBuffer {
 public:
  /// At least `bytes`, whose earlier contents may be lost. The context must be current.
  std::uint8_t* reserve(std::size_t bytes);
  /// Counts a batch that does not use the buffer, so that a large one is not kept for ever.
  void pass() { reserve(0); }
  std::uint8_t* data() const { return data_; }
  /// The GPU must be done with it, and the context current.
  void release();

 private:
  std::uint8_t* data_ = nullptr;
  std::size_t capacity_ = 0;
  /// How many times in a row it was far larger than needed.
  int wasteful_uses_ = 0;
};

/// What one part of a batch uploads.
struct Staging {
  /// By the index of the decoder: what it stages for a whole job while that is planned. Only the staging of a
  /// job's first part holds any.
  std::map<std::size_t, PinnedBuffer> for_job;
  /// By the index of the decoder: what it stages for this part.
  std::map<std::size_t, PinnedBuffer> for_part;
  PinnedBuffer items;
  /// See Load::status.
  PinnedBuffer statuses;
  /// What an encoder's kernels write for the host.
  PinnedBuffer download;
  /// The end of the work that reads it.
  Event done;
};

class StagingPool {
 public:
  /// Waits while the GPU has a part queued for every lane, which keeps callers from running far ahead.
  /// The context must be current.
  std::shared_ptr<Staging> take();
  /// Frees the memory that no thread holds. The context must be current.
  void release_idle();

 private:
  std::mutex mutex_;
  /// Those that no thread holds, in the order in which they came back.
  std::list<std::unique_ptr<Staging>> returned_;
};

}  // namespace headrace::cuda
