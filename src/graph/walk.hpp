// Going through a graph of nodes without recursion, since a chain can be longer than any thread's stack.
#pragma once

#include <optional>
#include <vector>

#include "graph/node.hpp"

namespace headrace {

/// A node as a walk reaches it.
struct Reached {
  const Node* node;
  /// The pointer that led here, or null at the root.
  const std::shared_ptr<const Node>* holder = nullptr;
  /// A binary operation lies between it and the root, so the walk may reach it again.
  bool below_binary = false;
};

/// The value that `make(reached, input, other)` gives `root`, from the values of its inputs, which are made
/// first and in that order. `none` stands for an input that a node lacks. Where `known(reached)` has a value,
/// the walk takes that and goes no deeper.
template <class Value, class Known, class Make>
Value fold(Reached root, const Value& none, Known known, Make make) {
  struct Waiting {
    Reached reached;
    std::optional<Value> input = std::nullopt;
  };
  constexpr std::size_t kUsualDepth = 16;
  std::vector<Waiting> path;
  path.reserve(kUsualDepth);

  // Follows first inputs to a node whose value needs no others.
  const auto descend = [&](Reached reached) -> Value {
    while (true) {
      if (std::optional<Value> value = known(reached)) return *std::move(value);
      const Node& node = *reached.node;
      if (!node.input) return make(reached, none, none);
      path.push_back({reached});
      reached = {node.input.get(), &node.input, reached.below_binary || node.other != nullptr};
    }
  };

  Value value = descend(root);
  while (!path.empty()) {
    Waiting& last = path.back();
    const Node& node = *last.reached.node;
    if (node.other && !last.input) {
      last.input = std::move(value);
      value = descend({node.other.get(), &node.other, true});
    } else {
      value = last.input ? make(last.reached, *last.input, value) : make(last.reached, value, none);
      path.pop_back();
    }
  }
  return value;
}

}  // namespace headrace
