#include "plan/plan.hpp"

namespace headrace {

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
