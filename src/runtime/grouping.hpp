// Which outputs are planned together.
#pragma once

#include "backend/backend.hpp"
#include "plan/planner.hpp"

namespace headrace {

/// Outputs that share a costly source form a group, so that it is decoded once. A group past the back end's
/// limits is cut into several.
struct Grouping {
  struct Group {
    std::span<const Output> outputs;
    /// See Backend::runs_last(). Such groups follow all others.
    bool runs_last;
  };

  Grouping(std::span<const Output> given, const Backend& backend, const JobLimits& limits);
  Grouping(const Grouping&) = delete;
  Grouping& operator=(const Grouping&) = delete;

  /// What the groups point into.
  std::vector<Output> outputs;
  std::vector<Group> groups;
  /// Each costly source once, in the order of the groups.
  std::vector<const Source*> sources;
};

}  // namespace headrace
