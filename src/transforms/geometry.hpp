// The geometric changes that transforms are made of. Each knows what it means for every role.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "headrace/transforms.hpp"
#include "transforms/affine_matrix.hpp"
#include "transforms/sample.hpp"

namespace headrace::transforms {

/// One value, or one per channel. Empty is torchvision's None.
using Fill = std::vector<float>;
/// What the bindings take for a `PerRole<Fill>`.
using Fills = std::array<Fill, kRoles>;

/// The fill for each channel, as the item stores it.
Colour fill_values(std::string_view transform, const Item& item, const Fill& fill);

// These throw what padding or warping the sample would. Call them before drawing whether to do so:
// torchvision draws again when it takes over, so the sample would be changed with probability p squared
// instead of p.
void require_fill(std::string_view transform, const Sample& sample, const PerRole<Fill>& fill);
void require_warp(std::string_view transform, const Sample& sample, Resampling filter,
                  const PerRole<Fill>& fill);

/// Whatever lies outside the item is zero.
Item cropped(const Item& item, Rect rect);
/// Negative sides cut. `part`, if given, is then cut out of the result.
Item padded(std::string_view transform, const Item& item, const Sides& sides, PaddingMode mode,
            const Fill& fill, std::optional<Rect> part = std::nullopt);
Item resized(std::string_view transform, const Item& item, Size size, Interpolation interpolation);
/// Keeps the shape. The shorter edge becomes `length`, unless there is none or the longer would pass
/// `max_length`, which the longer then becomes.
Item resized_by_edges(std::string_view transform, const Item& item, std::optional<int> length,
                      std::optional<int> max_length, Interpolation interpolation);
Item flipped(const Item& item, bool horizontally);

/// torchvision's `affine`.
Item affined(std::string_view transform, const Item& item, const AffineMove& move, Resampling filter,
             const Fill& fill);
/// torchvision's `rotate`, which turns anticlockwise.
Item rotated(std::string_view transform, const Item& item, double angle, Resampling filter, bool expand,
             std::optional<Point> center, const Fill& fill);
/// torchvision's `perspective`. `inverse` maps the result to the item.
Item projected(std::string_view transform, const Item& item, const Homography& inverse, Resampling filter,
               const Fill& fill);

}  // namespace headrace::transforms
