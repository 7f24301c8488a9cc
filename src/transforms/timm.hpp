// timm's own transforms, which differ from torchvision's in their draws and magnitudes.
#pragma once

#include <string>
#include <vector>

#include "headrace/transforms/colour.hpp"
#include "transforms/moves.hpp"

namespace headrace::transforms::timm {

/// The settings of one of timm's `AugmentOp`s.
struct AugmentOptions {
  std::string name;
  double probability;
  double magnitude;
  /// Of the normal noise on the magnitude. Infinity draws it uniformly from 0 up.
  double deviation;
  double max_magnitude;
  double translate_pixels;
  double translate_share;
  /// One is drawn.
  std::vector<Resampling> filters;
  Fill fill;
};

/// Draws `count` operations: with replacement, or by `weights` without.
Transform rand_augment(const std::vector<AugmentOptions>& operations, int count, std::vector<double> weights);
/// Applies one of the lists.
Transform auto_augment(const std::vector<std::vector<AugmentOptions>>& policy);

struct KeepRatioOptions {
  Size size;
  /// 0 covers `size`, and 1 fits inside it.
  double longest;
  double scale_probability;
  Interval scale;
  bool scales_area;
  double aspect_probability;
  Interval aspect;
};

Transform resize_keep_ratio(const KeepRatioOptions& options, Interpolation interpolation);
Transform crop_or_pad(Size size, bool centred, PaddingMode mode, Fill fill);
Transform trim_border(int border);

enum class ErasingMode { Zero, Colour, Noise };

struct ErasingOptions {
  double probability;
  Interval scale;
  Interval ratio;
  /// The least and greatest number of rectangles, which share `scale`.
  std::array<int, 2> count;
  /// Above 1, the first of this many parts of a stack of images is left alone.
  int splits;
  ErasingMode mode;
};

/// Draws for each image of a sample, as timm does for each of a stack.
Transform random_erasing(const ErasingOptions& options);

}  // namespace headrace::transforms::timm
