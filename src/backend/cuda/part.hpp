// Turning a part of a plan into uploads and launches.
#pragma once

#include <functional>

#include "backend/cuda/decode/part_decoding.hpp"
#include "backend/cuda/kernels.hpp"
#include "backend/cuda/memory/lanes.hpp"

namespace headrace::cuda {

/// The scratch memory that a task adds to a part.
std::size_t task_bytes(const Decoders& decoders, const Plan& plan, const Task& task);

/// What a part may need whatever its tasks.
std::size_t part_overhead(const Decoders& decoders);

/// Tasks that go to the GPU together. Stages of one kind and level share a launch, so the number of
/// launches depends on the longest chain and not on the number of images.
class Part {
 public:
  /// Starts the host's share of the work, on the pool's threads. `early` may be null.
  Part(const Decoders& decoders, Plan& plan, std::span<const Task> tasks, std::shared_ptr<Staging> staging,
       const EarlyStaging* early, PageLocks& locks);

  /// Says whether lay_out_while_staging() may take the place of finish_on_host().
  bool suppose_none_refused();
  /// Lays the part out and uploads it while the pool's threads stage it. If a load is refused after all, this
  /// gives false, and the part starts again from finish_on_host().
  bool lay_out_while_staging(Lane& lane);

  /// Joins the pool's threads until that work is done, and lists the outputs that cannot be made.
  void finish_on_host(std::vector<Failure>& failures);

  Staging& staging() const { return *staging_; }
  std::size_t scratch_bytes() const { return own_bytes_ + decoding_.scratch_bytes(); }
  /// What must be kept until the part is done. It may be null.
  std::shared_ptr<void> files_read_in_place() const { return decoding_.files_read_in_place(); }

  /// Queues the GPU's share. It calls `before_results` before the first launch that writes to the caller's
  /// memory.
  void queue(Lane& lane, Kernels& kernels, Handles& handles, const std::function<void()>& before_results);

  /// Whether conclude() waits for the GPU's decoders.
  bool has_statuses() const { return decoding_.has_statuses(); }
  /// Lists the outputs whose files the GPU has given up.
  void conclude(std::vector<Failure>& failures);

 private:
  void lay_out(const Lane& lane, ScratchCursor cursor);

  const Plan& plan_;
  std::span<const Task> tasks_;
  std::shared_ptr<Staging> staging_;
  PartDecoding decoding_;
  Event decoded_;
  std::size_t item_bytes_;
  /// Its scratch memory besides the decoders'.
  std::size_t own_bytes_ = 0;
  /// Set once it is laid out.
  std::optional<Commands> commands_;
};

}  // namespace headrace::cuda
