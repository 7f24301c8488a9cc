#include "plan/tables.hpp"

namespace headrace {
namespace {

bool is_tabulated(const PlannedStep& step) {
  // The store gives each channel its own table, so it cannot make several channels from one.
  if (step.table == kOnHost) return step.other.channels <= step.in.channels();
  bool tabulated = false;
  step.op.visit<PointOp>([&](const auto& op) { tabulated = op.tabulated; });
  return tabulated;
}

Table tabulate(std::span<const PlannedStep> steps, DType made, DType stored) {
  std::array<Pixel, 256> pixels;
  for (std::uint32_t value = 0; value < pixels.size(); ++value) pixels[value].bytes = value * 0x01010101;
  for (const PlannedStep& step : steps) {
    step.op.visit<PointOp>([&]<class T>(const T& op) {
      if constexpr (T::tabulated || std::is_same_v<T, ops::LookUp>) {
        for (Pixel& pixel : pixels) apply_at(op, step.in, step.other, pixel, 0, 0);
      }
    });
  }
  Table table{};
  for (std::size_t i = 0; i < table.size(); ++i) {
    const Pixel& pixel = pixels[i % 256];
    const int c = static_cast<int>(i / 256);
    table[i] =
        element_bits(stored, is_float(made) ? pixel.floats[c] : static_cast<float>(byte_of(pixel.bytes, c)));
  }
  return table;
}

}  // namespace

std::size_t tabulated_tail(std::span<const PlannedStep> steps) {
  std::size_t start = steps.size();
  for (std::size_t i = steps.size(); i-- > 0 && is_tabulated(steps[i]);) {
    if (!steps[i].in.in_floats()) start = i;
  }
  return start;
}

int TableMaker::table_for(std::span<const PlannedStep> steps, DType made, DType stored) {
  const auto same = [](const Step& a, const Step& b) {
    return a.op == b.op && a.in.channels() == b.in.channels() && a.other.origin == b.other.origin &&
           a.other.channels == b.other.channels;
  };
  for (const Recipe& recipe : recipes_) {
    if (recipe.stored == stored && may_share(recipe.table) && std::ranges::equal(recipe.steps, steps, same))
      return recipe.table;
  }
  // Images often bring their own copies of one table.
  const int index = share(tabulate(steps, made, stored));
  if (recipes_.size() == kSharedTables) recipes_.pop_back();
  recipes_.push_front({{steps.begin(), steps.end()}, stored, index});
  return index;
}

int TableMaker::share(const Table& table) {
  const auto recent = tables_.end() - static_cast<std::ptrdiff_t>(std::min(tables_.size(), kSharedTables));
  const auto index = static_cast<int>(std::find(recent, tables_.end(), table) - tables_.begin());
  if (index == std::ssize(tables_)) tables_.push_back(table);
  return index;
}

void TableMaker::remove(std::size_t count) {
  tables_.resize(tables_.size() - count);
  recipes_.clear();
}

void TableMaker::adopt_host_tables(std::span<PlannedStep> steps) {
  for (PlannedStep& step : steps) {
    if (step.table != kOnHost) continue;
    const DType dtype = step.other.dtype == DType::UInt8 ? DType::UInt8 : DType::Float32;
    step.table = table_for({&step, 1}, dtype, dtype);
    step.other = {.step_x = sizeof(Table::value_type),
                  .step_channel = sizeof(Table) / kMaxChannels,
                  .dtype = dtype,
                  .channels = step.other.channels};
  }
}

}  // namespace headrace
