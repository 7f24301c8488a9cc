// What a back end runs: stages that read and write views.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "codecs/source.hpp"
#include "ops/op.hpp"

namespace headrace {

/// A view of scratch memory, whose origin counts from the start of its task's, or of a tensor.
struct Place {
  View view;
  /// The stage that fills the scratch memory, or -1 for a tensor.
  int producer = -1;

  View in(Address scratch) const {
    View absolute = view;
    if (producer >= 0) absolute.origin += scratch;
    return absolute;
  }
};

/// Decodes or copies a source that is on the host.
struct LoadWork {
  const Source* source;
  /// The file is of a kind that is decoded on the host unless the GPU would be sooner, and it would.
  bool moved_to_gpu = false;
};

/// One pass of a separable filter.
struct ResampleWork {
  Axis axis;
  bool vertical;
  DType dtype;

  Span outputs(Rect region) const {
    return vertical ? Span{region.y, region.height} : Span{region.x, region.width};
  }
};

/// A step, whose second input may be in scratch memory or among the plan's tables.
struct PlannedStep : Step {
  int other_producer = -1;
  /// The table in Plan::tables from whose start `other` counts, or -1.
  int table = -1;

  /// `table_address` is where its table is, if it has one.
  View other_in(Address scratch, Address table_address) const {
    View view = Place{other, other_producer}.in(scratch);
    view.origin += table_address;
    return view;
  }
};

struct WarpWork {
  PlannedStep step;
};

struct ReduceWork {
  Step step;
  Size tiles;

  /// Calls `reduce(input, store, step)` for each tile, as if it were an image with one table.
  void for_each_tile(const View& input, Store store, auto reduce) const {
    Step part = step;
    part.in.size = {step.in.size.width / tiles.width, step.in.size.height / tiles.height};
    for (int i = 0; i < tiles.width * tiles.height; ++i, store.view.origin = store.view.at(0, 1)) {
      const IndexMap corner{.x0 = i % tiles.width * part.in.size.width,
                            .y0 = i / tiles.width * part.in.size.height};
      reduce(corner.through(input), store, part);
    }
  }
};

/// A run of Plan::steps. With none, it only copies.
struct PointWork {
  std::size_t first_step = 0;
  std::size_t step_count = 0;
};

struct Stage {
  /// Empty for a stage that has been abandoned.
  std::variant<std::monostate, LoadWork, ResampleWork, WarpWork, ReduceWork, PointWork> work;
  /// The pixels to make.
  Rect region;
  Place input;
  Place output;
  /// The pixels are floats until they are stored.
  bool is_float = false;
  /// The table in Plan::tables through which they are stored, or -1.
  int table = -1;
  /// Which of the caller's outputs it writes to, or -1. No stage reads what such a stage writes.
  int result = -1;
  /// The number of stages in the longest chain that must run before it.
  int level = 0;
  /// The size of its output in scratch memory, which can hold more than `region`.
  std::size_t bytes = 0;

  /// `table_address` is where its table is, if it has one.
  Store store(Address scratch, Address table_address) const {
    return {output.in(scratch), table_address, is_float};
  }
};

/// Stages that may share inputs, each after those that it reads. Tasks are independent of each other.
struct Task {
  std::size_t first_stage = 0;
  std::size_t stage_count = 0;
  std::size_t scratch_bytes = 0;
  /// The tables that it added to the plan. It may also use the last kSharedTables before them.
  std::size_t new_tables = 0;
};

/// See Store::table.
using Table = std::array<std::uint32_t, kMaxChannels * 256>;

/// A batch has few recipes, so a task looks back this far for a table that it can share.
constexpr std::size_t kSharedTables = 8;

/// An output that depends on a source that could not be decoded.
struct Failure {
  int result;
  const Source* source;
  std::string reason;
  /// A limit refused it, so no other decoder may try.
  bool past_limit = false;
  /// The GPU gave it up, and the host has not tried. The output holds anything.
  bool only_on_gpu = false;
};

struct Plan {
  std::vector<Task> tasks;
  std::vector<Stage> stages;
  std::vector<PlannedStep> steps;
  std::vector<Table> tables;

  std::span<const Stage> stages_of(const Task& task) const {
    return std::span(stages).subspan(task.first_stage, task.stage_count);
  }

  std::span<const PlannedStep> steps_of(const PointWork& work) const {
    return std::span(steps).subspan(work.first_step, work.step_count);
  }

  /// Calls `visit(view, producer)` for each view of scratch memory that a stage reads.
  template <class Visit>
  void for_each_input(Stage& stage, Visit visit) {
    if (stage.input.producer >= 0) visit(stage.input.view, stage.input.producer);
    if (auto* warp = std::get_if<WarpWork>(&stage.work); warp != nullptr && warp->step.other_producer >= 0)
      visit(warp->step.other, warp->step.other_producer);
    const auto* point = std::get_if<PointWork>(&stage.work);
    for (std::size_t i = 0; point != nullptr && i < point->step_count; ++i) {
      PlannedStep& step = steps[point->first_step + i];
      if (step.other_producer >= 0) visit(step.other, step.other_producer);
    }
  }

  /// Adds the tasks of another plan, whose table i is already here as `table_places[i]`.
  void append(const Plan& later, std::span<const int> table_places);

  /// Drops a load that failed and all that reads it, and has the outputs among those filled with zeros.
  /// It changes only that task's stages.
  std::vector<Failure> abandon(const Task& task, std::size_t load, const std::string& reason);
};

/// A stage that sets `region` of an output to one value.
Stage fill_stage(const View& output, int result, Rect region, float value);

/// The layout of `region` in scratch memory, from address 0 on: packed uint8 for bytes, else interleaved
/// floats. Rows hold whole, aligned quads.
View scratch_view(Rect region, int channels, bool is_float);

/// Buffers start at multiples of this.
constexpr std::size_t kScratchAlignment = 256;

inline std::size_t scratch_bytes(const View& view, Rect region) {
  return round_up(static_cast<std::size_t>(view.step_y * std::max(region.height, 0)), kScratchAlignment);
}

}  // namespace headrace
