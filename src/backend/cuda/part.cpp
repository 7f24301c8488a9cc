#include "backend/cuda/part.hpp"

#include <algorithm>

#include "backend/cuda/lowering.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

constexpr std::size_t kSharedItemBytes = 2 * kSharedTables * sizeof(Table);

void upload(Address to, const std::uint8_t* from, std::size_t bytes, CUstream stream) {
  if (bytes > 0) check(driver().cuMemcpyHtoDAsync(to, from, bytes, stream), "upload a batch");
}

}  // namespace

std::size_t task_bytes(const Plan& plan, const Task& task) {
  const Extras extras = extras_of(plan, task);
  std::size_t bytes = task.scratch_bytes + extras.items + extras.work;
  for (const Stage& stage : plan.stages_of(task)) {
    if (std::holds_alternative<LoadWork>(stage.work)) bytes += load_bytes(stage);
  }
  return bytes;
}

std::size_t part_overhead(std::size_t most_spans) { return kSharedItemBytes + most_spans * sizeof(SpanMap); }

Part::Part(Plan& plan, std::span<const Task> tasks, std::shared_ptr<Staging> staging, ScanCopies* early)
    : plan_(plan),
      tasks_(tasks),
      staging_(std::move(staging)),
      staged_(plan, tasks, *staging_, early),
      item_bytes_(kSharedItemBytes) {
  for (const Task& task : tasks) {
    const Extras extras = extras_of(plan, task);
    item_bytes_ += extras.items;
    scratch_bytes_ += task.scratch_bytes + extras.work;
  }
  item_bytes_ = item_bytes_ / ScratchCursor::kAlignment * ScratchCursor::kAlignment;
  scratch_bytes_ += item_bytes_;
  staging_->items.reserve(item_bytes_);
}

void Part::finish_on_host(std::size_t most_spans, std::vector<Failure>& failures) {
  staged_.finish(scratch_bytes_ + most_spans * sizeof(SpanMap), failures);
  spans_ =
      std::min(most_spans, divide_up<std::size_t>(staged_.scan_bytes, kShortestSpan * jpeg::kPieceBits / 8));
  scratch_bytes_ += staged_.scan_bytes + staged_.pixel_bytes + staged_.work_bytes + spans_ * sizeof(SpanMap);
}

void Part::queue(const Lane& lane, Kernels& kernels, const std::function<void()>& before_results) {
  const TraceRange range("headrace: launch");
  ScratchCursor cursor(lane.scratch);
  const Address items_at = cursor.take(item_bytes_);
  Commands commands({staging_->items.data(), item_bytes_}, items_at);
  const UploadedSources uploaded{staged_.sources, cursor.take(staged_.scan_bytes),
                                 cursor.take(staged_.pixel_bytes)};
  for (Address to = uploaded.scans; const auto run : staged_.scans)
    upload(std::exchange(to, to + run.size()), run.data(), run.size(), lane.stream);
  upload(uploaded.pixels, staging_->pixels.data(), staged_.pixel_bytes, lane.stream);
  lower(plan_, tasks_, uploaded, spans_, cursor, commands);
  if (cursor.end() - lane.scratch > scratch_bytes_)
    throw std::logic_error("Headrace reserved too little scratch memory");
  upload(items_at, staging_->items.data(), commands.size(), lane.stream);
  commands.queue(kernels, lane.stream, before_results);
}

}  // namespace headrace::cuda
