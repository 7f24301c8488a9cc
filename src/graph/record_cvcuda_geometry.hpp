// Recording the resizes and warps of which CV-CUDA's operators are made. None treats alpha specially.
#pragma once

#include "headrace/image.hpp"
#include "ops/cvcuda/sampler.hpp"

namespace headrace {

/// crop_padded() for any type.
Image crop_and_fill(const Image& image, Rect rect, Border border, Colour fill);

/// Scales `part` to `size` without antialiasing. Taps may reach the pixels around `part`.
Image scale_part(const Image& image, Rect part, Size size, Interpolant kernel, DType to);

/// What follows the resize and the crop in resize_crop_convert_reformat.
struct Conversion {
  bool reverse = false;
  float scale = 1;
  float offset = 0;
  DType dtype = DType::UInt8;
  /// Resized bytes are rounded before they are scaled.
  bool round_first = true;
};

Image resize_crop_convert(const Image& image, Size size, Interpolant kernel, Rect crop,
                          const Conversion& conversion);

struct PassOptions {
  Interpolant shrinking = Interpolant::Linear;
  Interpolant enlarging = Interpolant::Linear;
  bool antialias = false;
  bool repeats_edges = true;
};

/// Scales `box` to `size` an axis at a time, and rounds once. A box whose edges are swapped is flipped.
Image scale_in_passes(const Image& image, const Box& box, Size size, const PassOptions& options, DType to);

/// Only the vertical one of those passes.
Image scale_vertically(const Image& image, double top, double bottom, int height, const PassOptions& options,
                       DType to);

/// Pillow's resize, always across first.
Image resize_across_first(const Image& image, Size size, Resampling filter);

/// Turns about the first pixel, anticlockwise, and then shifts. What that uncovers is zero.
Image turn_and_shift(const Image& image, double degrees, double x, double y, Interpolant kernel);

/// Warps by a matrix on pixel indices, which goes from the image to the result unless it is `backwards`.
Image project(const Image& image, Size size, const Matrix& matrix, bool backwards, const Sampler& sampler);

/// What a map holds: points in pixels, points from -1 to 1, or moves as shares of the image.
enum class MapValues { Absolute = 0, AbsoluteNormalized = 1, RelativeNormalized = 2 };

struct RemapOptions {
  Interpolant map_kernel = Interpolant::Nearest;
  MapValues values = MapValues::Absolute;
  bool align_corners = false;
};

Image remap(const Image& image, const Image& map, Size size, const Sampler& sampler,
            const RemapOptions& options);

}  // namespace headrace
