// Transforms, and overloads with an argument for each role, that only the Python package needs.
#pragma once

#include "headrace/transforms.hpp"
#include "transforms/geometry.hpp"

namespace headrace::transforms {

// In these, `fill` takes the place of the one in `options`.
Transform random_crop(Size size, const RandomCropOptions& options, PerRole<Fill> fill);
Transform pad(Sides padding, PaddingMode mode, PerRole<Fill> fill);
Transform random_zoom_out(const RandomZoomOutOptions& options, PerRole<Fill> fill);
Transform random_rotation(std::array<double, 2> degrees, const RandomRotationOptions& options,
                          PerRole<Fill> fill);
Transform random_affine(const RandomAffineOptions& options, PerRole<Fill> fill);
Transform random_perspective(const RandomPerspectiveOptions& options, PerRole<Fill> fill);

// torchvision's functions, which C++ has as methods of Image.
Transform crop(Rect rect);
Transform flip(bool horizontally);
Transform rotate(double angle, const RandomRotationOptions& options, PerRole<Fill> fill);
Transform affine(const AffineMove& move, Resampling filter, PerRole<Fill> fill);
Transform perspective(const Homography& inverse, Resampling filter, PerRole<Fill> fill);

using Corners = std::array<Point, 4>;
/// What `perspective` takes, to move `start` to `end`.
Homography perspective_coefficients(const Corners& start, const Corners& end);

/// The crops at the top left, top right, bottom left, bottom right and middle.
std::vector<Transform> five_crops(Size size);

/// Makes a `tv_tensors.Image` of a picture or tensor.
Transform to_image();

/// Makes a plain tensor of a `tv_tensors.Image`, and a label of a target.
Transform to_pure_tensor();

/// Changes the type of masks, boxes or keypoints, and must be given nothing else.
Transform cast_targets(DType dtype);

}  // namespace headrace::transforms
