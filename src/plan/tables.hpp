// Turning a run of point steps on bytes into one look-up.
#pragma once

#include <deque>

#include "plan/plan.hpp"

namespace headrace {

/// The `table` of a look-up whose table is still a source's memory on the host.
constexpr int kOnHost = -2;

/// Where the run at the end of `steps` starts that a table can replace. It is `steps.size()` where there is
/// none.
std::size_t tabulated_tail(std::span<const PlannedStep> steps);

/// Makes each distinct table once.
class TableMaker {
 public:
  explicit TableMaker(std::vector<Table>& tables) : tables_(tables) {}

  /// The index of the table that takes bytes through `steps`, which give `made`, to elements of `stored`.
  int table_for(std::span<const PlannedStep> steps, DType made, DType stored);

  /// The index of an equal table among the latest, or else of a new copy.
  int share(const Table& table);
  /// Takes back the latest tables.
  void remove(std::size_t count);

  /// Has the look-ups that are kOnHost read a table of the plan instead, which any device can.
  void adopt_host_tables(std::span<PlannedStep> steps);

 private:
  /// What a table was made from.
  struct Recipe {
    std::vector<PlannedStep> steps;
    DType stored;
    int table;
  };

  bool may_share(int table) const { return tables_.size() - table <= kSharedTables; }

  std::vector<Table>& tables_;
  /// The latest first.
  std::deque<Recipe> recipes_;
};

}  // namespace headrace
