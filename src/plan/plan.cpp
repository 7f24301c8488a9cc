#include "plan/plan.hpp"

namespace headrace {

void Plan::append(const Plan& later, std::span<const int> table_places) {
  const std::size_t first_stage = stages.size();
  const std::size_t first_step = steps.size();
  const auto move_producer = [&](int& producer) {
    producer += producer >= 0 ? static_cast<int>(first_stage) : 0;
  };
  const auto move_table = [&](int& table) { table = table >= 0 ? table_places[table] : table; };
  for (const Task& task : later.tasks) tasks.emplace_back(task).first_stage += first_stage;
  for (const PlannedStep& step : later.steps) {
    move_producer(steps.emplace_back(step).other_producer);
    move_table(steps.back().table);
  }
  for (const Stage& original : later.stages) {
    Stage& stage = stages.emplace_back(original);
    move_producer(stage.input.producer);
    move_producer(stage.output.producer);
    move_table(stage.table);
    if (auto* warp = std::get_if<WarpWork>(&stage.work)) move_producer(warp->step.other_producer);
    if (auto* point = std::get_if<PointWork>(&stage.work)) point->first_step += first_step;
  }
}

std::vector<Failure> Plan::abandon(const Task& task, std::size_t load, const std::string& reason) {
  const Source* source = std::get<LoadWork>(stages[load].work).source;
  std::vector<Failure> failures;
  for (std::size_t i = load; i < task.first_stage + task.stage_count; ++i) {
    Stage& stage = stages[i];
    bool lost = i == load;
    for_each_input(stage, [&](View&, int producer) {
      lost |= std::holds_alternative<std::monostate>(stages[producer].work);
    });
    if (!lost) continue;
    if (stage.result < 0) {
      stage.work = std::monostate{};
    } else {
      failures.push_back({stage.result, source, reason});
      stage = fill_stage(stage.output.view, stage.result, stage.region, 0);
    }
  }
  return failures;
}

Stage fill_stage(const View& output, int result, Rect region, float value) {
  // Padding an empty image gives the fill everywhere. Floats carry any value, also to a wide integer type.
  const Step step{ops::Pad{{}, {}, Border::Constant, {value, value, value, value}},
                  {.size = {}, .dtype = DType::Float32}};
  return {.work = WarpWork{{step}},
          .region = region,
          .input = {},
          .output = {output},
          .is_float = true,
          .result = result};
}

View scratch_view(Rect region, int channels, bool is_float) {
  constexpr std::int64_t kRowAlignment = 32;
  View view{.step_x = is_float ? 4 * channels : 4,
            .step_channel = is_float ? 4 : 1,
            .dtype = is_float ? DType::Float32 : DType::UInt8,
            .channels = static_cast<std::int16_t>(channels),
            .packed_u8 = !is_float};
  const int left = region.x / kQuad * kQuad;
  view.step_y = round_up(view.step_x * round_up(std::max(right(region) - left, 0), kQuad), kRowAlignment);
  view.origin = view.at(-left, -region.y);
  return view;
}

}  // namespace headrace
