#include "backend/cuda/lowering.hpp"

#include <algorithm>
#include <map>

#include "backend/cuda/encode/items.hpp"

namespace headrace::cuda {
namespace {

TapsItem taps_of(const Stage& stage, const ResampleWork& work) {
  return {work.axis, work.outputs(stage.region), 0, stage.is_float};
}

std::size_t slice_bytes(const Step& step) {
  return ReduceItem::slice_count(step.in.size) * sizeof(Histogram);
}

// The stages that can run side by side.
struct Level {
  std::vector<ResampleItem> word_resamples;
  std::vector<ResampleItem> wide_resamples;
  std::vector<ResampleItem> other_resamples;
  std::vector<WarpItem> fixed_warps;
  std::vector<WarpItem> warps;
  std::vector<WarpItem> jpeg_blocks;
  std::vector<WarpItem> jpeg_distortions;
  std::vector<ReduceItem> reductions;
  std::vector<PointItem> points;

  std::vector<ResampleItem>& resamples_for(const View& input, const ResampleWork& work) {
    constexpr double kWideScale = 4;
    if (!input.packed_u8) return other_resamples;
    const bool wide =
        !work.vertical && input.step_x == 4 && work.axis.scale >= kWideScale && work.axis.max_taps() > kQuad;
    return wide ? wide_resamples : word_resamples;
  }

  std::vector<WarpItem>& warps_for(const View& input, const Op& op) {
    bool is_fixed = false;
    op.visit<ops::Affine>([&](const ops::Affine& affine) { is_fixed = affine.in_fixed_point != 0; });
    if (is_fixed && input.packed_u8) return fixed_warps;
    return op.is<ops::JpegDistortion>() ? jpeg_distortions : op.is<ops::JpegBlocks>() ? jpeg_blocks : warps;
  }

  void launch(Commands& commands) const {
    const auto lines = [](const ResampleItem& item) {
      return threads_for<ResampleItem::kLines>(item.lines(), item.outputs());
    };
    const auto columns = [](const auto& item) {
      return threads_for<kPixelRows>(item.region.height, item.region.width);
    };
    commands.launch_threads(Kernel::hr_resample, word_resamples, lines);
    commands.launch_threads(Kernel::hr_resample_wide, wide_resamples, lines);
    commands.launch_threads(Kernel::hr_resample_any, other_resamples, lines);
    commands.launch_threads(Kernel::hr_warp_fixed, fixed_warps, [](const WarpItem& item) {
      return threads_for<kFixedWarpRows>(item.region.height, item.region.width);
    });
    commands.launch_threads(Kernel::hr_warp, warps, columns);
    commands.launch(Kernel::hr_jpeg_blocks, jpeg_blocks, commands.put<WarpItem>(jpeg_blocks),
                    round_trip_tiles);
    commands.launch(Kernel::hr_jpeg_distortion, jpeg_distortions, commands.put<WarpItem>(jpeg_distortions),
                    round_trip_tiles);
    const Address uploaded = commands.put<ReduceItem>(reductions);
    commands.launch(Kernel::hr_count, reductions, uploaded,
                    [](const ReduceItem& item) { return item.slice_count(); });
    commands.launch(Kernel::hr_levels, reductions, uploaded, [](const ReduceItem&) { return 1; });
    commands.launch_threads(Kernel::hr_point, points, columns);
  }
};

// Makes the items of stages, which it must be given in order.
class Lowering {
 public:
  Lowering(const Plan& plan, const PartDecoding& decoding, ScratchCursor& cursor, Commands& commands)
      : plan_(plan), decoding_(decoding), cursor_(cursor), commands_(commands) {}

  void add(std::size_t index, Address scratch) {
    const Stage& stage = plan_.stages[index];
    if (is_empty(stage.region) || std::holds_alternative<std::monostate>(stage.work)) return;
    const View input = stage.input.in(scratch);
    const Store store = stage.store(scratch, table_at(stage.table));
    if (stage.result < 0 && std::ssize(levels_) <= stage.level) levels_.resize(stage.level + 1);
    Level& level = stage.result >= 0 ? results_ : levels_[stage.level];

    if (const auto* resample = std::get_if<ResampleWork>(&stage.work)) {
      TapsItem& taps = append(taps_, taps_of(stage, *resample));
      taps.memory = cursor_.take(taps.bytes());
      append(level.resamples_for(input, *resample),
             {input, stage.region, store, taps.memory, resample->dtype, resample->vertical});
    } else if (const auto* warp = std::get_if<WarpWork>(&stage.work)) {
      append(level.warps_for(input, warp->step.op),
             {input, stage.region, store, placed(warp->step, scratch)});
    } else if (const auto* reduce = std::get_if<ReduceWork>(&stage.work)) {
      reduce->for_each_tile(input, store, [&](const View& tile, const Store& table, const Step& step) {
        append(level.reductions, {tile, table, step, cursor_.take(slice_bytes(step))});
      });
    } else if (const auto* point = std::get_if<PointWork>(&stage.work)) {
      steps_.clear();
      for (const PlannedStep& step : plan_.steps_of(*point)) steps_.push_back(placed(step, scratch));
      const Address steps = commands_.put<Step>(steps_);
      append(level.points, {input, stage.region, store, steps, static_cast<int>(point->step_count)});
    } else if (const std::optional<View> pixels = place_load(stage, store)) {
      append(level.points, {*pixels, stage.region, store, 0, 0});
    }
  }

  void finish() {
    for (const auto& decoding : decoding_.decodings) decoding->launch(commands_, cursor_);
    commands_.end_decoding();
    commands_.launch(Kernel::hr_taps, taps_, commands_.put<TapsItem>(taps_),
                     [](const TapsItem&) { return 1; });
    for (const auto& decoding : decoding_.decodings) decoding->launch_stores(commands_, /*results=*/false);
    for (const Level& level : levels_) level.launch(commands_);
    commands_.begin_results();
    for (const auto& decoding : decoding_.decodings) decoding->launch_stores(commands_, /*results=*/true);
    results_.launch(commands_);
  }

 private:
  template <class Item>
  Item& append(std::vector<Item>& items, const Item& item) {
    if (items.empty()) items.reserve(decoding_.loads.size());
    return items.emplace_back(item);
  }

  std::optional<View> place_load(const Stage& stage, const Store& store) {
    while (next_load_->stage != &stage) ++next_load_;
    return next_load_->decoding->place(*next_load_, store, cursor_);
  }

  Step placed(const PlannedStep& step, Address scratch) {
    return {step.op, step.in, step.other_in(scratch, table_at(step.table))};
  }

  Address table_at(int table) {
    if (table < 0) return 0;
    const auto [entry, added] = tables_.try_emplace(table);
    if (added) entry->second = commands_.put<std::uint32_t>(plan_.tables[table]);
    return entry->second;
  }

  const Plan& plan_;
  const PartDecoding& decoding_;
  ScratchCursor& cursor_;
  Commands& commands_;
  const Load* next_load_ = decoding_.loads.data();
  std::vector<TapsItem> taps_;
  std::vector<Step> steps_;
  std::map<int, Address> tables_;
  std::vector<Level> levels_;
  /// Nothing reads a result, so all go last, and only they wait for the caller's stream.
  Level results_;
};

}  // namespace

Extras extras_of(const Plan& plan, const Task& task, std::size_t load_item_bytes) {
  constexpr std::size_t kLargestItem = std::max(
      {sizeof(ResampleItem) + sizeof(TapsItem), sizeof(WarpItem), sizeof(ReduceItem), sizeof(PointItem)});
  // An item also needs the index of its first thread block and, at worst, the padding of a launch of its own.
  const std::size_t stage_bytes = std::max(kLargestItem, load_item_bytes) + 4 * Commands::kAlignment;
  Extras extras{.items = task.stage_count * stage_bytes + task.new_tables * sizeof(Table)};
  for (const Stage& stage : plan.stages_of(task)) {
    if (const auto* point = std::get_if<PointWork>(&stage.work))
      extras.items += point->step_count * sizeof(Step);
    if (const auto* work = std::get_if<ReduceWork>(&stage.work)) {
      work->for_each_tile({}, {}, [&](const View&, const Store&, const Step& step) {
        extras.work += slice_bytes(step);
        extras.items += sizeof(ReduceItem) + 2 * sizeof(int);
      });
    }
    if (const auto* work = std::get_if<ResampleWork>(&stage.work))
      extras.work += round_up(taps_of(stage, *work).bytes(), ScratchCursor::kAlignment);
  }
  return extras;
}

void lower(const Plan& plan, std::span<const Task> tasks, const PartDecoding& decoding, ScratchCursor& cursor,
           Commands& commands) {
  Lowering lowering(plan, decoding, cursor, commands);
  for (const Task& task : tasks) {
    const Address scratch = cursor.take(task.scratch_bytes);
    for (std::size_t i = task.first_stage; i < task.first_stage + task.stage_count; ++i)
      lowering.add(i, scratch);
  }
  lowering.finish();
}

}  // namespace headrace::cuda
