// Transforms that read or change bounding boxes.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "headrace/transforms.hpp"

namespace headrace::transforms {

struct RandomIouCropOptions {
  /// The least and greatest share of each edge.
  std::array<double, 2> scale;
  /// The least and greatest width over height.
  std::array<double, 2> ratio;
  /// The overlaps with a box that a crop may be asked for. One of 1 or more means no crop.
  std::vector<double> overlaps;
  int trials;
};

/// SSD's crop. Boxes whose middle falls outside it become zeros.
Transform random_iou_crop(RandomIouCropOptions options);
Transform convert_boxes(std::string format, bool direct);
Transform clamp_boxes(std::string mode);

}  // namespace headrace::transforms
