#include "backend/cuda/part.hpp"

#include "backend/cuda/lowering.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

constexpr std::size_t kSharedItemBytes = 2 * kSharedTables * sizeof(Table);

}  // namespace

std::size_t task_bytes(const Decoders& decoders, const Plan& plan, const Task& task) {
  const Extras extras = extras_of(plan, task, decoders.item_bytes());
  std::size_t bytes = task.scratch_bytes + extras.items + extras.work;
  for (const Stage& stage : plan.stages_of(task)) {
    if (std::holds_alternative<LoadWork>(stage.work)) bytes += decoders.scratch_bytes(stage);
  }
  return bytes;
}

std::size_t part_overhead(const Decoders& decoders) { return kSharedItemBytes + decoders.part_overhead(); }

Part::Part(const Decoders& decoders, Plan& plan, std::span<const Task> tasks,
           std::shared_ptr<Staging> staging, const EarlyStaging* early)
    : plan_(plan),
      tasks_(tasks),
      staging_(std::move(staging)),
      decoding_(decoders, plan, tasks, *staging_, early),
      item_bytes_(kSharedItemBytes) {
  for (const Task& task : tasks) {
    const Extras extras = extras_of(plan, task, decoders.item_bytes());
    item_bytes_ += extras.items;
    scratch_bytes_ += task.scratch_bytes + extras.work;
  }
  item_bytes_ = item_bytes_ / ScratchCursor::kAlignment * ScratchCursor::kAlignment;
  scratch_bytes_ += item_bytes_;
  staging_->items.reserve(item_bytes_);
}

void Part::finish_on_host(std::vector<Failure>& failures) {
  decoding_.finish_on_host(scratch_bytes_, failures);
  scratch_bytes_ += decoding_.scratch_bytes();
}

void Part::queue(Lane& lane, Kernels& kernels, Handles& handles,
                 const std::function<void()>& before_results) {
  const TraceRange range("headrace: launch");
  ScratchCursor cursor(lane.scratch);
  const Address items_at = cursor.take(item_bytes_);
  Commands commands({staging_->items.data(), item_bytes_}, items_at);
  bool forked = false;
  const auto fork = [&] {
    wait_on_stream(lane.side_stream(), lane.done);
    forked = true;
    return lane.side;
  };
  const auto join = [&] {
    if (std::exchange(forked, false)) wait_on_stream(lane.stream, handles.mark(lane.side));
  };
  const auto after_decoding = [&] {
    if (has_statuses()) decoded_ = handles.mark(lane.stream);
    join();
  };
  try {
    for (const auto& decoding : decoding_.decodings)
      decoding->start(cursor, kernels, decoding->is_lengthy() ? fork() : lane.stream);
    for (const auto& decoding : decoding_.decodings) decoding->upload(cursor, lane.stream);
    lower(plan_, tasks_, decoding_, cursor, commands);
    if (cursor.end() - lane.scratch > scratch_bytes_)
      throw std::logic_error("Headrace reserved too little scratch memory");
    copy_to_gpu(items_at, staging_->items.data(), commands.size(), lane.stream);
    commands.queue(kernels, lane.stream, after_decoding, before_results);
  } catch (...) {
    join();
    throw;
  }
}

void Part::conclude(std::vector<Failure>& failures) {
  if (decoded_) {
    const TraceRange range("headrace: wait for the GPU's decoders");
    wait_on_host(decoded_);
  }
  decoding_.conclude(failures);
}

}  // namespace headrace::cuda
