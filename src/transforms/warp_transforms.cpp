// Transforms that turn, shear and tilt.
#include <algorithm>
#include <cmath>
#include <string_view>

#include "transforms/checks.hpp"
#include "transforms/distributions.hpp"
#include "transforms/lengths.hpp"
#include "transforms/per_role.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

void check_warp(std::string_view transform, Resampling filter, const std::optional<Point>& center,
                std::initializer_list<double> numbers = {}) {
  check_warp_filter(transform, filter);
  const auto check = [&](double number) {
    if (!std::isfinite(number)) refuse("{}: an argument holds {}; all must be finite", transform, number);
  };
  std::ranges::for_each(numbers, check);
  std::ranges::for_each(center.value_or(Point{}), check);
}

/// The corners of an image, clockwise from the top left, each moved inwards by `inset(length)`.
template <class Inset>
Corners inset_corners(Size size, const Inset& inset) {
  Corners corners{};
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const int x = inset(size.width);
    const int y = inset(size.height);
    corners.at(i) = {static_cast<double>(i == 1 || i == 2 ? size.width - 1 - x : x),
                     static_cast<double>(i >= 2 ? size.height - 1 - y : y)};
  }
  return corners;
}

}  // namespace

Transform rotate(double angle, const RandomRotationOptions& options, PerRole<Fill> fill) {
  check_warp("rotate", options.filter, options.center, {angle});
  return for_each_item([=, fill = std::move(fill)](const Item& item) {
    return rotated("rotate", item, angle, options.filter, options.expand, options.center, fill[item.role()]);
  });
}

Transform affine(const AffineMove& move, Resampling filter, PerRole<Fill> fill) {
  check_warp("affine", filter, move.center,
             {move.angle, move.translate[0], move.translate[1], move.scale, move.shear[0], move.shear[1]});
  if (move.scale <= 0) refuse("affine: scale is {}; it must be above 0", move.scale);
  return for_each_item([=, fill = std::move(fill)](const Item& item) {
    return affined("affine", item, move, filter, fill[item.role()]);
  });
}

Homography perspective_coefficients(const Corners& start, const Corners& end) {
  const std::optional<Homography> inverse = homography_between(end, start);
  if (!inverse)
    refuse("perspective: three of the points lie in a line; give the corners of two quadrilaterals");
  return *inverse;
}

Transform perspective(const Homography& inverse, Resampling filter, PerRole<Fill> fill) {
  for (const double entry : inverse) check_warp("perspective", filter, std::nullopt, {entry});
  return for_each_item([=, fill = std::move(fill)](const Item& item) {
    return projected("perspective", item, inverse, filter, fill[item.role()]);
  });
}

Transform random_rotation(std::array<double, 2> degrees, const RandomRotationOptions& options) {
  return random_rotation(degrees, options, PerRole<Fill>::all(options.fill));
}

Transform random_rotation(std::array<double, 2> degrees, const RandomRotationOptions& options,
                          PerRole<Fill> fill) {
  static constexpr std::string_view kName = "RandomRotation";
  check_bounds(kName, "degrees", degrees);
  check_warp(kName, options.filter, options.center);
  return with_draw([=, fill = std::move(fill)](Sample& sample, Random& random) {
    const double angle = draw::uniform(random, degrees);
    sample.note(kName, {{"angle", angle}});
    sample.map([&](const Item& item) {
      return rotated(kName, item, angle, options.filter, options.expand, options.center, fill[item.role()]);
    });
  });
}

Transform random_affine(const RandomAffineOptions& options) {
  return random_affine(options, PerRole<Fill>::all(options.fill));
}

Transform random_affine(const RandomAffineOptions& options, PerRole<Fill> fill) {
  static constexpr std::string_view kName = "RandomAffine";
  check_bounds(kName, "degrees", options.degrees);
  for (const double share : options.translate) check_share(kName, "translate", share);
  check_bounds(kName, "scale", options.scale);
  check_positive(kName, "scale", options.scale);
  check_bounds(kName, "shear", options.shear_x);
  check_bounds(kName, "shear", options.shear_y);
  check_warp(kName, options.filter, options.center);
  return with_draw([=, fill = std::move(fill)](Sample& sample, Random& random) {
    const Size size = sample.size(kName);
    const auto shift = [&](double reach) { return std::rint(random.uniform(-reach, reach)); };
    const AffineMove move{
        .angle = draw::uniform(random, options.degrees),
        .translate = {shift(options.translate[0] * size.width), shift(options.translate[1] * size.height)},
        .scale = draw::uniform(random, options.scale),
        .shear = {draw::uniform(random, options.shear_x), draw::uniform(random, options.shear_y)},
        .center = options.center};
    sample.note(kName, {{"angle", move.angle},
                        {"translate_x", move.translate[0]},
                        {"translate_y", move.translate[1]},
                        {"scale", move.scale},
                        {"shear_x", move.shear[0]},
                        {"shear_y", move.shear[1]}});
    sample.map(
        [&](const Item& item) { return affined(kName, item, move, options.filter, fill[item.role()]); });
  });
}

Transform random_perspective(const RandomPerspectiveOptions& options) {
  return random_perspective(options, PerRole<Fill>::all(options.fill));
}

Transform random_perspective(const RandomPerspectiveOptions& options, PerRole<Fill> fill) {
  static constexpr std::string_view kName = "RandomPerspective";
  check_share(kName, "distortion_scale", options.distortion);
  check_share(kName, "p", options.probability);
  check_warp(kName, options.filter, std::nullopt);
  return with_draw([=, fill = std::move(fill)](Sample& sample, Random& random) {
    require_warp(kName, sample, options.filter, fill);
    if (!random.chance(options.probability)) return sample.note(kName, {{"applied", 0}});
    const Size size = sample.size(kName);
    const Corners end = inset_corners(size, [&](int length) {
      return random.integer(0, truncated(options.distortion * std::floor(length / 2.0)));
    });
    // Corners that fall in a line, as those of a thin image do, leave the sample as it is.
    const auto inverse = homography_between(end, inset_corners(size, [](int) { return 0; }));
    if (!inverse || !inverse_of(*inverse)) return sample.note(kName, {{"applied", 0}});
    sample.note(kName, {{"applied", 1},
                        {"x0", end[0][0]},
                        {"y0", end[0][1]},
                        {"x1", end[1][0]},
                        {"y1", end[1][1]},
                        {"x2", end[2][0]},
                        {"y2", end[2][1]},
                        {"x3", end[3][0]},
                        {"y3", end[3][1]}});
    sample.map([&](const Item& item) {
      return projected(kName, item, *inverse, options.filter, fill[item.role()]);
    });
  });
}

}  // namespace headrace::transforms
