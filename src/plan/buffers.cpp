#include "plan/buffers.hpp"

#include <limits>

namespace headrace {

void BufferPlacer::find_lifetimes(Plan& plan, const Task& task) {
  buffers_.assign(task.stage_count, {});
  for (std::size_t i = 0; i < task.stage_count; ++i) {
    Stage& stage = plan.stages[task.first_stage + i];
    plan.for_each_input(stage, [&](View&, int producer) {
      stage.level = std::max(stage.level, plan.stages[producer].level + 1);
    });
    buffers_[i].last_reader = i;
    buffers_[i].last_level = stage.level;
    plan.for_each_input(stage, [&](View&, int producer) {
      Buffer& read = buffers_[producer - task.first_stage];
      read.last_reader = i;
      // The GPU runs all results after the last level.
      read.last_level =
          std::max(read.last_level, stage.result >= 0 ? std::numeric_limits<int>::max() : stage.level);
    });
  }
}

void BufferPlacer::place(Plan& plan, Task& task) {
  // The search looks back only this far, which finds a chain's earlier buffers and keeps the cost linear.
  constexpr std::size_t kLookBack = 32;
  find_lifetimes(plan, task);
  holders_.clear();
  for (std::size_t i = 0; i < task.stage_count; ++i) {
    Stage& stage = plan.stages[task.first_stage + i];
    plan.for_each_input(stage, [&](View& view, int producer) {
      view.origin += buffers_[producer - task.first_stage].offset;
    });
    if (stage.result >= 0) continue;
    Buffer& buffer = buffers_[i];
    buffer.bytes = stage.bytes;
    std::size_t* best = nullptr;
    for (std::size_t& holder : std::span(holders_).last(std::min(holders_.size(), kLookBack))) {
      const Buffer& old = buffers_[holder];
      const bool fits = old.last_reader < i && old.last_level < stage.level && old.bytes >= buffer.bytes;
      if (fits && (best == nullptr || old.bytes < buffers_[*best].bytes)) best = &holder;
    }
    if (best != nullptr) {
      buffer.offset = buffers_[*best].offset;
      buffer.bytes = buffers_[*best].bytes;
      *best = i;
    } else {
      buffer.offset = task.scratch_bytes;
      task.scratch_bytes += buffer.bytes;
      holders_.push_back(i);
    }
    stage.output.view.origin += buffer.offset;
  }
}

}  // namespace headrace
