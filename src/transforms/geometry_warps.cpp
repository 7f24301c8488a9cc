// The geometric changes that sample between pixels: Pillow's for pictures and hr.Mask, and torch's for
// tensors.
#include <cmath>

#include "core/errors.hpp"
#include "graph/record_torch.hpp"
#include "transforms/geometry.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

Resampling warp_filter(const Item& item, Resampling filter) {
  return item.is_image() ? filter : Resampling::Nearest;
}

struct GridSampling {
  bool bilinear;
  std::optional<Colour> fill;
};

GridSampling grid_sampling(std::string_view transform, const Item& item, Resampling filter,
                           const Fill& fill) {
  filter = warp_filter(item, filter);
  if (filter != Resampling::Nearest && filter != Resampling::Bilinear) {
    refuse(
        "{}: a tensor's interpolation must be nearest or bilinear; use one, or warp before making a tensor",
        transform);
  }
  if (const DType dtype = item.image.dtype(); dtype == DType::Float16 || dtype == DType::BFloat16) {
    refuse<Unrecordable>("{}: a tensor of {} is not recorded; warp before the cast", transform,
                         name_of(dtype));
  }
  return {filter == Resampling::Bilinear,
          fill.empty() ? std::nullopt : std::optional(fill_values(transform, item, fill))};
}

/// torch measures from the middle of the image.
AffineMatrix grid_matrix(const AffineMove& move, Size size) {
  const Point middle = middle_of(size);
  const Point center = move.center.value_or(middle);
  return inverse_matrix(move, {center[0] - middle[0], center[1] - middle[1]});
}

double within_a_turn(double angle) {
  const double rest = std::fmod(angle, 360);
  return rest < 0 ? rest + 360 : rest;
}

Size turned_size(Size size, double angle, bool expand, std::optional<Point> center) {
  if (!expand || (!center && (angle == 0 || angle == 180))) return size;
  if (!center && (angle == 90 || angle == 270)) return {size.height, size.width};
  return expanded_size(grid_matrix({.angle = -angle, .center = center}, size), size);
}

}  // namespace

void require_warp(std::string_view transform, const Sample& sample, Resampling filter,
                  const PerRole<Fill>& fill) {
  require_fill(transform, sample, fill);
  for (const Item& item : sample.items) {
    if (item.has_pixels() && !item.follows_pillow()) grid_sampling(transform, item, filter, {});
  }
}

Item affined(std::string_view transform, const Item& item, const AffineMove& move, Resampling filter,
             const Fill& fill) {
  if (item.coordinates) return item.edited([&](Coordinates& coordinates) { coordinates.affine(move, fill); });
  const Size size = item.size();
  if (item.follows_pillow()) {
    return item.with(item.image.affine(size, inverse_matrix(move, move.center.value_or(middle_of(size))),
                                       warp_filter(item, filter), fill_values(transform, item, fill)));
  }
  const GridSampling how = grid_sampling(transform, item, filter, fill);
  return item.with(sample_grid_affine(item.image, size, grid_matrix(move, size), how.bilinear, how.fill));
}

Item rotated(std::string_view transform, const Item& item, double angle, Resampling filter, bool expand,
             std::optional<Point> center, const Fill& fill) {
  const Size size = item.size();
  const double turn = within_a_turn(angle);
  if (item.coordinates) {
    return item.edited([&](Coordinates& coordinates) {
      coordinates.rotate(angle, expand, center, fill);
      if (item.role() == Role::TvMask) coordinates.canvas = turned_size(size, turn, expand, center);
    });
  }
  if (item.follows_pillow()) {
    return item.with(item.image.rotate(angle, {.filter = warp_filter(item, filter),
                                               .expand = expand,
                                               .center = center,
                                               .fill = fill_values(transform, item, fill)}));
  }
  if (!center && turn == 0) return item.with(item.image);
  if (!center && turn == 180) return item.with(item.image.transpose(Transpose::Rotate180));
  if (!center && (turn == 90 || turn == 270) && (expand || size.width == size.height)) {
    return item.with(item.image.transpose(turn == 90 ? Transpose::Rotate90 : Transpose::Rotate270));
  }
  const GridSampling how = grid_sampling(transform, item, filter, fill);
  return item.with(sample_grid_affine(item.image, turned_size(size, turn, expand, center),
                                      grid_matrix({.angle = -turn, .center = center}, size), how.bilinear,
                                      how.fill));
}

Item projected(std::string_view transform, const Item& item, const Homography& inverse, Resampling filter,
               const Fill& fill) {
  if (item.coordinates)
    return item.edited([&](Coordinates& coordinates) { coordinates.perspective(transform, inverse, fill); });
  if (item.follows_pillow()) {
    return item.with(item.image.perspective(item.size(), inverse, warp_filter(item, filter),
                                            fill_values(transform, item, fill)));
  }
  const GridSampling how = grid_sampling(transform, item, filter, fill);
  return item.with(sample_grid_perspective(item.image, inverse, how.bilinear, how.fill));
}

}  // namespace headrace::transforms
