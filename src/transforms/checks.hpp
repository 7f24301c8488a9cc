// Refusing a transform's bad arguments, by their names in Python.
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <string_view>

#include "core/errors.hpp"
#include "headrace/image.hpp"

namespace headrace::transforms {

// These keep the sum of an edge, its padding and a crop within an int.
void check_length(std::string_view transform, std::string_view argument, int length);
void check_sides(std::string_view transform, Size size);
void check_padding(std::string_view transform, const std::array<int, 4>& padding);

/// From 0 to 1.
void check_share(std::string_view transform, std::string_view argument, double share);
/// Finite, in order, and from `least` to `most`.
void check_bounds(std::string_view transform, std::string_view argument, std::array<double, 2> bounds,
                  double least = -HUGE_VAL, double most = HUGE_VAL);
/// Finite and above 0, in any order.
void check_positive(std::string_view transform, std::string_view argument, std::array<double, 2> numbers);
/// `count` weights for a choice.
void check_weights(std::string_view transform, std::span<const double> weights, std::size_t count);
void check_warp_filter(std::string_view transform, Resampling filter);

}  // namespace headrace::transforms
