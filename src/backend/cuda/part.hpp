// Turning a part of a plan into uploads and launches.
#pragma once

#include <functional>

#include "backend/cuda/decode/sources.hpp"
#include "backend/cuda/kernels.hpp"
#include "backend/cuda/memory/lanes.hpp"

namespace headrace::cuda {

/// The scratch memory that a task adds to a part.
std::size_t task_bytes(const Plan& plan, const Task& task);

/// What a part may need whatever its tasks, given that it may have `most_spans`.
std::size_t part_overhead(std::size_t most_spans);

/// Tasks that go to the GPU together. Stages of one kind and level share a launch, so the number of
/// launches depends on the longest chain and not on the number of images.
class Part {
 public:
  /// Starts the host's share of the work, on the pool's threads. `early` may be null.
  Part(Plan& plan, std::span<const Task> tasks, std::shared_ptr<Staging> staging, ScanCopies* early);

  /// Helps to end that share, and lists the outputs that it could not make.
  void finish_on_host(std::size_t most_spans, std::vector<Failure>& failures);

  Staging& staging() const { return *staging_; }
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// Queues the rest. It calls `before_results` before the first launch that writes to the caller's memory.
  void queue(const Lane& lane, Kernels& kernels, const std::function<void()>& before_results);

 private:
  const Plan& plan_;
  std::span<const Task> tasks_;
  std::shared_ptr<Staging> staging_;
  StagedSources staged_;
  std::size_t spans_ = 0;
  std::size_t item_bytes_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace headrace::cuda
