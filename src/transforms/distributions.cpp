#include "transforms/distributions.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace headrace::transforms::draw {
namespace {

double log_of_uniform(Random& random) { return std::log(1 - random.uniform()); }

/// The logarithm of a gamma variate, which itself underflows for small shapes. Marsaglia and Tsang's method
/// draws for `shape + 1`, and a power of a uniform number scales that down.
double log_of_gamma(Random& random, double shape) {
  const double d = shape + 2.0 / 3;
  for (;;) {
    const double x = normal(random);
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && log_of_uniform(random) < x * x / 2 + d * (1 - v + std::log(v)))
      return std::log(d * v) + log_of_uniform(random) / shape;
  }
}

}  // namespace

double normal(Random& random) {
  const double length = std::sqrt(-2 * log_of_uniform(random));
  return length * std::cos(2 * std::numbers::pi * random.uniform());
}

double symmetric_beta(Random& random, double alpha) {
  const double first = log_of_gamma(random, alpha);
  return 1 / (1 + std::exp(log_of_gamma(random, alpha) - first));
}

double log_uniform(Random& random, std::array<double, 2> interval) {
  return std::exp(random.uniform(std::log(interval[0]), std::log(interval[1])));
}

double sign(Random& random) { return random.chance(0.5) ? -1 : 1; }

std::size_t index(Random& random, std::size_t count) { return random.bits() % count; }

std::size_t weighted(Random& random, std::span<const double> weights) {
  double rest = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < weights.size() && rest >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    rest -= weights[i];
  }
  return chosen;
}

std::vector<int> permutation(Random& random, int count) {
  std::vector<int> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[index(random, left)]);
  return order;
}

}  // namespace headrace::transforms::draw
