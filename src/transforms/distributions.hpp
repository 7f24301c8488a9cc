// Draws beyond the uniform ones, and checks of their parameters.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "core/random.hpp"

namespace headrace::transforms::draw {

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

/// Both ends must be finite, in order, and within `bounds`.
void check_interval(std::string_view transform, std::string_view argument, std::array<double, 2> interval,
                    std::array<double, 2> bounds);
void check_weights(std::string_view transform, std::span<const double> weights, std::size_t count);

}  // namespace headrace::transforms::draw
