// The recorders that `compat.cvcuda` needs besides Node.record. Options arrive as the numbers of our enums.

#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "graph/record_cvcuda_colour.hpp"
#include "graph/record_cvcuda_geometry.hpp"
#include "transforms/checks.hpp"
#include "transforms/resized_rect.hpp"

namespace headrace::bindings {
namespace {

using Extent = std::array<int, 2>;
using Factors = std::array<double, 4>;
using Rectangle = std::array<int, 4>;

Size size_from(const Extent& extent) { return {extent[0], extent[1]}; }
Rect rect_from(const Rectangle& rect) { return {rect[0], rect[1], rect[2], rect[3]}; }

Sampler sampler_from(int kernel, int border, const Colour& fill) {
  return {
      static_cast<Interpolant>(kernel), static_cast<Border>(border), {fill[0], fill[1], fill[2], fill[3]}};
}

void bind_cv_colour(nb::module_& cv) {
  cv.def("scale_and_shift", [](const Image& image, const Factors& scale, const Factors& offset,
                               std::string_view dtype, int rounding) {
    return scale_and_shift(image, scale, offset, any_dtype_named(dtype), static_cast<Rounding>(rounding));
  });
  cv.def("combine_channels",
         [](const Image& image, const std::vector<std::vector<float>>& rows, std::string_view dtype) {
           return combine_channels(image, rows, any_dtype_named(dtype));
         });
}

void bind_cv_resizes(nb::module_& cv) {
  cv.def("scale", [](const Image& image, const Extent& size, int kernel) {
    return scale_part(image, whole(image.size()), size_from(size), static_cast<Interpolant>(kernel),
                      element_type(image));
  });
  cv.def("scale_random_part", [](const Image& image, const Extent& size, int kernel,
                                 std::array<double, 2> scale, std::array<double, 2> ratio, std::uint64_t seed,
                                 std::uint64_t index) {
    transforms::check_bounds("random_resized_crop", "the scale", scale, 0);
    transforms::check_bounds("random_resized_crop", "the ratio", ratio, 1e-9);
    Random random(derive(seed, index));
    const Rect part =
        transforms::draw_rect(image.size(), {scale, ratio}, {std::log(ratio[0]), std::log(ratio[1])}, random);
    return scale_part(image, part, size_from(size), static_cast<Interpolant>(kernel), element_type(image));
  });
  cv.def("resize_crop_convert", [](const Image& image, const Extent& size, int kernel, const Rectangle& crop,
                                   bool reverse, float scale, float offset, std::string_view dtype,
                                   bool round_first) {
    return resize_crop_convert(image, size_from(size), static_cast<Interpolant>(kernel), rect_from(crop),
                               {reverse, scale, offset, any_dtype_named(dtype), round_first});
  });
  cv.def("scale_in_passes", [](const Image& image, const Box& box, const Extent& size, int shrinking,
                               int enlarging, bool antialias, bool repeats_edges, std::string_view dtype) {
    return scale_in_passes(
        image, box, size_from(size),
        {static_cast<Interpolant>(shrinking), static_cast<Interpolant>(enlarging), antialias, repeats_edges},
        any_dtype_named(dtype));
  });
  cv.def("scale_vertically", [](const Image& image, double top, double bottom, int height, int shrinking,
                                int enlarging, bool antialias, std::string_view dtype) {
    return scale_vertically(
        image, top, bottom, height,
        {static_cast<Interpolant>(shrinking), static_cast<Interpolant>(enlarging), antialias, true},
        any_dtype_named(dtype));
  });
  cv.def("resize_across_first", [](const Image& image, const Extent& size, int filter) {
    return resize_across_first(image, size_from(size), static_cast<Resampling>(filter));
  });
}

void bind_cv_warps(nb::module_& cv) {
  cv.def("crop_padded", [](const Image& image, const Rectangle& rect, int border, const Colour& fill) {
    return crop_and_fill(image, rect_from(rect), static_cast<Border>(border), fill);
  });
  cv.def("turn", [](const Image& image, double degrees, double x, double y, int kernel) {
    return turn_and_shift(image, degrees, x, y, static_cast<Interpolant>(kernel));
  });
  cv.def("project", [](const Image& image, const Extent& size, const Matrix& matrix, bool backwards,
                       int kernel, int border, const Colour& fill) {
    return project(image, size_from(size), matrix, backwards, sampler_from(kernel, border, fill));
  });
  cv.def("remap", [](const Image& image, const Image& map, const Extent& size, int kernel, int border,
                     const Colour& fill, int map_kernel, int values, bool align_corners) {
    return remap(image, map, size_from(size), sampler_from(kernel, border, fill),
                 {static_cast<Interpolant>(map_kernel), static_cast<MapValues>(values), align_corners});
  });
}

}  // namespace

void bind_cvcuda(nb::module_& module) {
  nb::module_ cv = module.def_submodule("cv", "The steps of which `compat.cvcuda` makes its operators.");
  bind_cv_colour(cv);
  bind_cv_resizes(cv);
  bind_cv_warps(cv);
  bind_direct(cv);
}

}  // namespace headrace::bindings
