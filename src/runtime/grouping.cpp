#include "runtime/grouping.hpp"

#include <algorithm>

namespace headrace {
namespace {

struct Ranked {
  bool runs_last;
  int set;
  std::size_t output;
  /// The sources that no earlier output has, among SourceSets::sources().
  std::size_t first_source;
  std::size_t new_sources;
};

// The outputs, set by set.
std::vector<Ranked> ranked(std::span<const Output> outputs, SourceSets& sets, const Backend& backend) {
  std::vector<Ranked> order;
  order.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::size_t known = sets.sources().size();
    const int member = sets.add(outputs[i].node);
    order.push_back({false, member, i, known, sets.sources().size() - known});
  }
  std::vector<int> last_sets;
  for (const auto& [source, member] : sets.sources()) {
    if (backend.runs_last(*source)) last_sets.push_back(sets.set_of(member));
  }
  std::ranges::sort(last_sets);
  for (Ranked& entry : order) {
    entry.set = sets.set_of(entry.set);
    entry.runs_last = std::ranges::binary_search(last_sets, entry.set);
  }
  const auto rank = [](const Ranked& entry) { return std::pair(entry.runs_last, entry.set); };
  if (!std::ranges::is_sorted(order, {}, rank)) std::ranges::stable_sort(order, {}, rank);
  return order;
}

}  // namespace

Grouping::Grouping(std::span<const Output> given, const Backend& backend, const JobLimits& limits) {
  SourceSets sets(given.size());
  outputs.reserve(given.size());
  groups.reserve(given.size());
  sources.reserve(given.size());
  int set = -1;
  std::size_t sources_in_group = 0;
  for (const Ranked& entry : ranked(given, sets, backend)) {
    const Output& output = outputs.emplace_back(given[entry.output]);
    if (std::exchange(set, entry.set) != entry.set ||
        groups.back().outputs.size() == limits.outputs_in_task ||
        (entry.new_sources > 0 && sources_in_group >= limits.sources_in_task)) {
      groups.push_back({{&output, 0}, entry.runs_last});
      sources_in_group = 0;
    }
    std::span<const Output>& members = groups.back().outputs;
    members = {members.data(), members.size() + 1};
    sources_in_group += entry.new_sources;
    for (const auto& found : std::span(sets.sources()).subspan(entry.first_source, entry.new_sources))
      sources.push_back(found.source);
  }
}

}  // namespace headrace
