#include "graph/record_cvcuda_geometry.hpp"

#include <numbers>

#include "graph/node.hpp"
#include "graph/record_colour.hpp"
#include "graph/record_cvcuda_colour.hpp"
#include "graph/record_torch.hpp"

namespace headrace {
namespace {

float quotient(int a, int b) { return static_cast<float>(a) / static_cast<float>(b); }

ops::cvcuda::ScalePass pass_over(bool vertical, const Box& box, int length, const PassOptions& options) {
  const auto low = static_cast<float>(box[vertical ? 1 : 0]);
  const float step = (static_cast<float>(box[vertical ? 3 : 2]) - low) / static_cast<float>(length);
  const bool shrinks = std::abs(step) > 1;
  return {{},
          vertical ? 1 : 0,
          length,
          step,
          low - 0.5F,
          shrinks ? options.shrinking : options.enlarging,
          shrinks && options.antialias ? std::abs(step) : 1,
          options.repeats_edges ? 1 : 0};
}

Image reversed_channels(const Image& image) {
  constexpr std::array kDescending{3, 2, 1, 0};
  return permute_channels(image, std::span(kDescending).last(image.channels()));
}

// Records an operation that takes only uint8 and float32, and gives the image's own type.
Image record_in_floats(const Image& image, const Op& op, const std::optional<Image>& other = std::nullopt) {
  return converted(record(as_plain_type(image), op, other), element_type(image));
}

// The type in which a resize to `to` ends.
DType plain_for(DType to) { return to == DType::UInt8 ? to : DType::Float32; }

}  // namespace

Image crop_and_fill(const Image& image, Rect rect, Border border, Colour fill) {
  if (const Format& in = node_of(image).format; in.carried != 0) {
    for (float& value : fill)
      value = ops::cvcuda::carried_integer(value, in.element_type(), Rounding::Truncate);
  }
  return crop_padded(image, rect, border, fill);
}

Image scale_part(const Image& image, Rect part, Size size, Interpolant kernel, DType to) {
  check_resize(size);
  const ops::cvcuda::Resize op{{},
                               size,
                               {quotient(part.width, size.width), quotient(part.height, size.height)},
                               {static_cast<float>(part.x) - 0.5F, static_cast<float>(part.y) - 0.5F},
                               kernel,
                               plain_for(to)};
  return converted(record(as_plain_type(image), op), to);
}

Image resize_crop_convert(const Image& image, Size size, Interpolant kernel, Rect crop,
                          const Conversion& conversion) {
  if (is_empty(crop) || !lies_in(crop, size)) {
    refuse(
        "resize_crop_convert_reformat: the crop is {}x{} at ({}, {}), but must lie inside the resized {}x{}",
        crop.width, crop.height, crop.x, crop.y, size.width, size.height);
  }
  const bool scales = conversion.scale != 1 || conversion.offset != 0;
  const bool rounds = conversion.round_first || (!scales && conversion.dtype == element_type(image));
  Image result =
      scale_part(image, whole(image.size()), size, kernel, rounds ? element_type(image) : DType::Float32)
          .crop(crop);
  if (conversion.reverse) result = reversed_channels(result);
  const auto each = [](float value) { return std::array<double, 4>{value, value, value, value}; };
  return scale_and_shift(result, each(conversion.scale), each(conversion.offset), conversion.dtype);
}

Image scale_in_passes(const Image& image, const Box& box, Size size, const PassOptions& options, DType to) {
  check_resize(size);
  // Rows first, where neighbouring threads read neighbouring pixels of the larger image.
  const Image between = record(as_plain_type(image), pass_over(true, box, size.height, options));
  ops::cvcuda::ScalePass across = pass_over(false, box, size.width, options);
  across.dtype = plain_for(to);
  return converted(record(between, across), to);
}

Image scale_vertically(const Image& image, double top, double bottom, int height, const PassOptions& options,
                       DType to) {
  check_resize({1, height});
  return converted(record(as_plain_type(image), pass_over(true, {0, top, 0, bottom}, height, options)), to);
}

Image resize_across_first(const Image& image, Size size, Resampling filter) {
  if (size == image.size()) return image;
  const ops::Resize op = ops::Resize::between(image.size(), size, filter);
  if (node_of(image).format.carried == 0) return record(image, op);
  if (size.width == image.size().width || size.height == image.size().height)
    return record_in_floats(image, op);
  // Integers are rounded and saturated between the passes.
  return resize_across_first(resize_across_first(image, {size.width, image.size().height}, filter), size,
                             filter);
}

Image turn_and_shift(const Image& image, double degrees, double x, double y, Interpolant kernel) {
  if (!std::isfinite(degrees + x + y))
    refuse("rotate: the angle is {} and the shift ({}, {}), but they must be finite", degrees, x, y);
  const double angle = degrees * std::numbers::pi / 180;
  return record_in_floats(image, ops::cvcuda::Rotate{{}, {std::cos(angle), std::sin(angle), x, y}, kernel});
}

Image project(const Image& image, Size size, const Matrix& matrix, bool backwards, const Sampler& sampler) {
  ops::cvcuda::WarpPerspective op{{}, size, {}, sampler};
  const Matrix inverse = backwards ? matrix : inverted(matrix);
  for (std::size_t i = 0; i < inverse.size(); ++i) {
    op.inverse[i] = static_cast<float>(inverse[i]);
    if (!std::isfinite(op.inverse[i]))
      refuse("warp: the matrix is ({}), but must be finite and have an inverse", listed(matrix));
  }
  return record_in_floats(image, op);
}

Image remap(const Image& image, const Image& map, Size size, const Sampler& sampler,
            const RemapOptions& options) {
  check_resize(size);
  ops::cvcuda::Remap op{{}, size, map.size(), sampler, options.map_kernel};
  const bool relative = options.values == MapValues::RelativeNormalized;
  const float inset = options.align_corners ? 0 : 0.5F;
  op.lead = relative ? inset : 0;
  for (int axis = 0; axis < 2; ++axis) {
    const auto length = [axis](Size of) { return axis == 0 ? of.width : of.height; };
    const auto last = static_cast<float>(length(image.size()) - 1);
    op.map_step[axis] = quotient(length(map.size()) - (relative ? 1 : 0), length(size));
    if (relative) {
      op.step[axis] = quotient(length(image.size()), length(size));
      op.gain[axis] = last;
      op.start[axis] = op.step[axis] * inset - inset;
    } else if (options.values == MapValues::AbsoluteNormalized) {
      op.gain[axis] = last / 2 + inset;
      op.start[axis] = last / 2;
    }
  }
  return record_in_floats(image, op, map);
}

}  // namespace headrace
