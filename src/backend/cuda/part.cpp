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
           std::shared_ptr<Staging> staging, const EarlyStaging* early, PageLocks& locks)
    : plan_(plan),
      tasks_(tasks),
      staging_(std::move(staging)),
      decoding_(decoders, plan, tasks, *staging_, early, locks),
      item_bytes_(kSharedItemBytes) {
  for (const Task& task : tasks) {
    const Extras extras = extras_of(plan, task, decoders.item_bytes());
    item_bytes_ += extras.items;
    own_bytes_ += task.scratch_bytes + extras.work;
  }
  item_bytes_ = item_bytes_ / ScratchCursor::kAlignment * ScratchCursor::kAlignment;
  own_bytes_ += item_bytes_;
  staging_->items.reserve(item_bytes_);
}

bool Part::suppose_none_refused() { return decoding_.suppose_none_refused(); }

bool Part::lay_out_while_staging(Lane& lane) {
  lay_out(lane, ScratchCursor(lane.scratch + item_bytes_));
  if (!decoding_.decodings.front()->upload_while_staging(lane.stream)) commands_.reset();
  return commands_.has_value();
}

void Part::finish_on_host(std::vector<Failure>& failures) { decoding_.finish_on_host(own_bytes_, failures); }

// The items come first in the lane's memory, and `cursor` is past them.
void Part::lay_out(const Lane& lane, ScratchCursor cursor) {
  const TraceRange range("headrace: lay out");
  Commands& commands = commands_.emplace(std::span(staging_->items.data(), item_bytes_), lane.scratch);
  for (const auto& decoding : decoding_.decodings) decoding->upload(cursor, lane.stream);
  lower(plan_, tasks_, decoding_, cursor, commands);
  if (cursor.end() - lane.scratch > scratch_bytes())
    throw std::logic_error("Headrace reserved too little scratch memory");
  copy_to_gpu(lane.scratch, staging_->items.data(), commands.size(), lane.stream);
}

void Part::queue(Lane& lane, Kernels& kernels, Handles& handles,
                 const std::function<void()>& before_results) {
  const TraceRange range("headrace: launch");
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
    if (!commands_) {
      ScratchCursor cursor(lane.scratch + item_bytes_);
      for (const auto& decoding : decoding_.decodings)
        decoding->start(cursor, kernels, decoding->is_lengthy() ? fork() : lane.stream);
      lay_out(lane, cursor);
    }
    commands_->queue(kernels, lane.stream, after_decoding, before_results);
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
