// What transforms draw from a generator.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/random.hpp"

namespace headrace::transforms::draw {

inline double uniform(Random& random, std::array<double, 2> interval) {
  return random.uniform(interval[0], interval[1]);
}
double normal(Random& random);
/// From Beta(alpha, alpha).
double symmetric_beta(Random& random, double alpha);
/// A number whose logarithm is uniform.
double log_uniform(Random& random, std::array<double, 2> interval);
/// 1 or -1.
double sign(Random& random);
/// From 0 up to, but not including, `count`.
std::size_t index(Random& random, std::size_t count);
/// An index, in proportion to its weight. One weight must be positive.
std::size_t weighted(Random& random, std::span<const double> weights);
/// The numbers below `count`, in a random order.
std::vector<int> permutation(Random& random, int count);

}  // namespace headrace::transforms::draw
