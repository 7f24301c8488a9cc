#include "plan/tables.hpp"

namespace headrace {

std::size_t tabulated_tail(std::span<const PlannedStep> steps) {
  std::size_t start = steps.size();
  for (std::size_t i = steps.size(); i-- > 0;) {
    bool tabulated = false;
    steps[i].op.visit<PointOp>([&](const auto& op) { tabulated = op.tabulated; });
    if (!tabulated) break;
    if (!steps[i].in.is_float()) start = i;
  }
  return start;
}

int TableMaker::table_for(std::span<const PlannedStep> steps, DType made, DType stored) {
  for (std::size_t i = keys_.size(); i-- > 0 && keys_.size() - i <= kSharedTables;) {
    const auto same = [](const Op& op, const Step& step) { return op == step.op; };
    if (keys_[i].stored == stored &&
        std::equal(keys_[i].ops.begin(), keys_[i].ops.end(), steps.begin(), steps.end(), same)) {
      return static_cast<int>(i);
    }
  }
  std::array<Pixel, 256> pixels;
  for (std::uint32_t value = 0; value < pixels.size(); ++value) pixels[value].bytes = value * 0x01010101;
  Key& key = keys_.emplace_back(Key{{}, stored});
  for (const Step& step : steps) {
    key.ops.push_back(step.op);
    step.op.visit<PointOp>([&](const auto& op) {
      if constexpr (std::decay_t<decltype(op)>::tabulated) {
        for (Pixel& pixel : pixels) op.apply(pixel, step.in);
      }
    });
  }
  Table& table = tables_.emplace_back();
  for (std::size_t i = 0; i < table.size(); ++i) {
    const Pixel& pixel = pixels[i % 256];
    const int c = static_cast<int>(i / 256);
    table[i] =
        element_bits(stored, is_float(made) ? pixel.floats[c] : static_cast<float>(byte_of(pixel.bytes, c)));
  }
  return static_cast<int>(tables_.size()) - 1;
}

}  // namespace headrace
