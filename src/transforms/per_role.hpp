// The transforms, and forms of them, that matter only where values have Python's types.
#pragma once

#include "headrace/transforms.hpp"
#include "transforms/moves.hpp"

namespace headrace::transforms {

/// `fill` takes the place of the one in `options`.
Transform random_crop(Size size, const RandomCropOptions& options, PerRole<Fill> fill);

/// Makes a `tv_tensors.Image` of a picture or tensor.
Transform to_image();

/// Makes a plain tensor of a `tv_tensors.Image`, and a label of a target.
Transform to_pure_tensor();

/// Changes the type of masks, boxes or keypoints, and must be given nothing else.
Transform cast_targets(DType dtype);

}  // namespace headrace::transforms
