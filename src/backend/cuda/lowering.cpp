#include "backend/cuda/lowering.hpp"

#include <algorithm>
#include <map>

#include "backend/cuda/decode/jpeg/launches.hpp"

namespace headrace::cuda {
namespace {

TapsItem taps_of(const Stage& stage, const ResampleWork& work) {
  return {work.axis, work.outputs(stage.region), 0, stage.is_float};
}

std::size_t slice_bytes(const ReduceWork& work) {
  return ReduceItem::slice_count(work.step.in.size) * sizeof(Histogram);
}

// The stages that can run side by side.
struct Level {
  std::vector<ColourItem> colours;
  std::vector<ResampleItem> word_resamples;
  std::vector<ResampleItem> wide_resamples;
  std::vector<ResampleItem> other_resamples;
  std::vector<WarpItem> warps;
  std::vector<ReduceItem> reductions;
  std::vector<PointItem> points;

  std::vector<ResampleItem>& resamples_for(const View& input, const ResampleWork& work) {
    constexpr double kWideScale = 4;
    if (!input.packed_u8) return other_resamples;
    const bool wide =
        !work.vertical && input.step_x == 4 && work.axis.scale >= kWideScale && work.axis.max_taps() > kQuad;
    return wide ? wide_resamples : word_resamples;
  }

  void launch(Commands& commands) const {
    const auto lines = [](const ResampleItem& item) {
      return threads_for<ResampleItem::kLines>(item.lines(), item.outputs());
    };
    const auto columns = [](const auto& item) {
      return threads_for<kPixelRows>(item.region.height, item.region.width);
    };
    commands.launch_threads(Kernel::hr_colour, colours,
                            [](const ColourItem& item) { return area(item.patches()); });
    commands.launch_threads(Kernel::hr_resample, word_resamples, lines);
    commands.launch_threads(Kernel::hr_resample_wide, wide_resamples, lines);
    commands.launch_threads(Kernel::hr_resample_any, other_resamples, lines);
    commands.launch_threads(Kernel::hr_warp, warps, columns);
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
  Lowering(const Plan& plan, const UploadedSources& uploaded, ScratchCursor& cursor, Commands& commands)
      : plan_(plan), uploaded_(uploaded), cursor_(cursor), commands_(commands) {
    scans_.reserve(uploaded.sources.size());
  }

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
      append(level.warps, {input, stage.region, store, warp->step.in_scratch(scratch)});
    } else if (const auto* reduce = std::get_if<ReduceWork>(&stage.work)) {
      append(level.reductions, {input, store, reduce->step, cursor_.take(slice_bytes(*reduce))});
    } else if (const auto* point = std::get_if<PointWork>(&stage.work)) {
      steps_.clear();
      for (const PlannedStep& step : plan_.steps_of(*point)) steps_.push_back(step.in_scratch(scratch));
      const Address steps = commands_.put<Step>(steps_);
      append(level.points, {input, stage.region, store, steps, static_cast<int>(point->step_count)});
    } else {
      add_load(index, store, level);
    }
  }

  void finish(std::size_t spans) {
    launch_decoding(commands_, cursor_, scans_, spans);
    commands_.launch(Kernel::hr_taps, taps_, commands_.put<TapsItem>(taps_),
                     [](const TapsItem&) { return 1; });
    for (const Level& level : levels_) level.launch(commands_);
    commands_.begin_results();
    results_.launch(commands_);
  }

 private:
  template <class Item>
  Item& append(std::vector<Item>& items, const Item& item) {
    if (items.empty()) items.reserve(uploaded_.sources.size());
    return items.emplace_back(item);
  }

  void add_load(std::size_t index, const Store& store, Level& level) {
    while (next_source_->stage != index) ++next_source_;
    const Stage& stage = plan_.stages[index];
    if (next_source_->jpeg) {
      ColourItem& colour = append(level.colours, {{}, stage.region, store});
      next_source_->jpeg->place(*next_source_->upload, uploaded_.scans + next_source_->offset, cursor_,
                                scans_.emplace_back(), colour.planes);
    } else {
      View pixels = host_pixels(stage);
      pixels.origin += uploaded_.pixels + next_source_->offset;
      append(level.points, {pixels, stage.region, store, 0, 0});
    }
  }

  Address table_at(int table) {
    if (table < 0) return 0;
    const auto [entry, added] = tables_.try_emplace(table);
    if (added) entry->second = commands_.put<std::uint32_t>(plan_.tables[table]);
    return entry->second;
  }

  const Plan& plan_;
  const UploadedSources& uploaded_;
  ScratchCursor& cursor_;
  Commands& commands_;
  std::vector<StagedSource>::const_iterator next_source_ = uploaded_.sources.begin();
  std::vector<Scan> scans_;
  std::vector<TapsItem> taps_;
  std::vector<Step> steps_;
  std::map<int, Address> tables_;
  std::vector<Level> levels_;
  /// Nothing reads a result, so all go last, and only they wait for the caller's stream.
  Level results_;
};

}  // namespace

Extras extras_of(const Plan& plan, const Task& task) {
  // Beside an item lie its first block and, at worst, the padding of a launch of its own.
  constexpr std::size_t kLargestItem =
      std::max({sizeof(ColourItem) + kScanItemBytes, sizeof(ResampleItem) + sizeof(TapsItem),
                sizeof(WarpItem), sizeof(ReduceItem), sizeof(PointItem)}) +
      4 * Commands::kAlignment;
  Extras extras{.items = task.stage_count * kLargestItem + task.new_tables * sizeof(Table)};
  for (const Stage& stage : plan.stages_of(task)) {
    if (const auto* point = std::get_if<PointWork>(&stage.work))
      extras.items += point->step_count * sizeof(Step);
    if (const auto* work = std::get_if<ReduceWork>(&stage.work)) extras.work += slice_bytes(*work);
    if (const auto* work = std::get_if<ResampleWork>(&stage.work))
      extras.work += round_up(taps_of(stage, *work).bytes(), ScratchCursor::kAlignment);
  }
  return extras;
}

void lower(const Plan& plan, std::span<const Task> tasks, const UploadedSources& uploaded, std::size_t spans,
           ScratchCursor& cursor, Commands& commands) {
  Lowering lowering(plan, uploaded, cursor, commands);
  for (const Task& task : tasks) {
    const Address scratch = cursor.take(task.scratch_bytes);
    for (std::size_t i = task.first_stage; i < task.first_stage + task.stage_count; ++i)
      lowering.add(i, scratch);
  }
  lowering.finish(spans);
}

}  // namespace headrace::cuda
