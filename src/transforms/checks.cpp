#include "transforms/checks.hpp"

#include <algorithm>
#include <numeric>

#include "ops/format.hpp"

namespace headrace::transforms {

void check_length(std::string_view transform, std::string_view argument, int length) {
  if (length < 1 || length > kMaxCoordinate) {
    refuse("{}: {} is {}; it must be from 1 to {}", transform, argument, length, kMaxCoordinate);
  }
}

void check_sides(std::string_view transform, Size size) {
  check_length(transform, "the height in size", size.height);
  check_length(transform, "the width in size", size.width);
}

void check_padding(std::string_view transform, const std::array<int, 4>& padding) {
  for (const int side : padding) {
    if (side < -kMaxCoordinate || side > kMaxCoordinate) {
      refuse("{}: padding holds {}; it must be from -{} to {}", transform, side, kMaxCoordinate,
             kMaxCoordinate);
    }
  }
}

void check_share(std::string_view transform, std::string_view argument, double share) {
  if (!(share >= 0 && share <= 1)) refuse("{}: {} is {}; it must be from 0 to 1", transform, argument, share);
}

void check_bounds(std::string_view transform, std::string_view argument, std::array<double, 2> bounds,
                  double least, double most) {
  const auto [low, high] = bounds;
  if (!std::isfinite(low) || !std::isfinite(high) || low > high) {
    refuse("{}: {} is ({}, {}); it must be two finite numbers, (min, max)", transform, argument, low, high);
  }
  if (low >= least && high <= most) return;
  if (std::isinf(most)) refuse("{}: {} holds {}; it must be {} or more", transform, argument, low, least);
  refuse("{}: {} is ({}, {}); it must be from {} to {}", transform, argument, low, high, least, most);
}

void check_positive(std::string_view transform, std::string_view argument, std::array<double, 2> numbers) {
  for (const double number : numbers) {
    if (!(number > 0 && std::isfinite(number)))
      refuse("{}: {} holds {}; it must be above 0", transform, argument, number);
  }
}

void check_weights(std::string_view transform, std::span<const double> weights, std::size_t count) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const bool negative = std::ranges::any_of(weights, [](double weight) { return weight < 0; });
  if (weights.size() != count || negative || !(total > 0) || !std::isfinite(total)) {
    refuse("{}: p is ({}); it must be {} finite weights, none negative and not all 0", transform,
           listed(weights), count);
  }
}

void check_warp_filter(std::string_view transform, Resampling filter) {
  if (filter != Resampling::Nearest && filter != Resampling::Bilinear && filter != Resampling::Bicubic)
    refuse("{}: interpolation must be nearest, bilinear or bicubic", transform);
}

}  // namespace headrace::transforms
