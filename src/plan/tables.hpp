// Turning a run of point steps on bytes into one look-up.
#pragma once

#include "plan/plan.hpp"

namespace headrace {

/// Where the run at the end of `steps` starts that a table can replace. It is `steps.size()` where there is
/// none.
std::size_t tabulated_tail(std::span<const PlannedStep> steps);

/// Makes each distinct table once.
class TableMaker {
 public:
  explicit TableMaker(std::vector<Table>& tables) : tables_(tables) {}

  /// The index of the table that takes bytes through `steps`, which give `made`, to elements of `stored`.
  int table_for(std::span<const PlannedStep> steps, DType made, DType stored);

 private:
  struct Key {
    std::vector<Op> ops;
    DType stored;
  };

  std::vector<Table>& tables_;
  std::vector<Key> keys_;
};

}  // namespace headrace
