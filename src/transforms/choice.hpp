// Which members of a container run, and in what order.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "headrace/transforms.hpp"
#include "transforms/sample.hpp"

namespace headrace::transforms {

/// A container takes one of the sample's positions in the random sequence, and its members count on from a
/// position derived from that. So it draws alike whether C++ runs the members or Python does, and
/// whatever members without a draw it has.
class Selector {
 public:
  struct Pick {
    std::vector<int> members;
    std::uint64_t position;
  };

  static Selector all_or_none(int count, double probability);
  static Selector one(int count, std::vector<double> weights);
  static Selector shuffled(int count);

  /// Uses one of the sample's positions.
  Pick pick(Sample& sample) const;
  /// The container of as many members as the selector was made for.
  Transform over(std::vector<Transform> members) const;

 private:
  Selector(std::string_view name, int count, std::function<std::vector<int>(Random&)> draw);

  std::string_view name_;
  std::function<std::vector<int>(Random&)> draw_;
};

}  // namespace headrace::transforms
