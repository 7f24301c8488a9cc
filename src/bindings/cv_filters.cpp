// The point steps, tables and filters from which Python makes CV-CUDA's operators.
#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "graph/node.hpp"
#include "graph/record_cvcuda_colour.hpp"

namespace headrace::bindings {
namespace {

using ChannelValues = std::array<float, kMaxChannels>;

void bind_cv_colour(nb::module_& cv) {
  cv.def("scale_and_shift", [](const Image& image, ChannelValues scale, ChannelValues offset,
                               std::string_view dtype, int rounding) {
    return scale_and_shift(image, scale, offset, dtype_named(dtype), static_cast<Rounding>(rounding));
  });
  cv.def("combine_channels",
         [](const Image& image, const std::vector<std::vector<float>>& rows, std::string_view dtype) {
           return combine_channels(image, rows, dtype_named(dtype));
         });
  cv.def("curve", [](const Image& image, float knee, ChannelValues power, std::array<float, 4> above,
                     std::array<float, 2> below) {
    ops::Curve op{{}, knee, {}, above[0], above[1], above[2], above[3], below[0], below[1]};
    std::copy(power.begin(), power.end(), op.power);
    return record(image, op);
  });
  cv.def("hsv", [](const Image& image, bool to_rgb, float turn, bool whole_hues) {
    return record(image, ops::cvcuda::Hsv{{}, to_rgb ? 1 : 0, turn, whole_hues ? 1 : 0});
  });
  cv.def("weighted_sum", [](const Image& image, float weight, const Image& other, float other_weight) {
    return record(image, ops::Mix{{}, weight, other_weight}, other);
  });
  cv.def("product", [](const Image& image, const Image& other, bool divides) {
    return record(image, ops::Product{{}, divides ? 1 : 0}, other);
  });
  cv.def("erase_channels", [](const Image& image, std::array<int, 4> rect, int mask, ChannelValues fill,
                              bool noisy, std::uint64_t seed) {
    ops::cvcuda::EraseChannels op{{}, {rect[0], rect[1], rect[2], rect[3]}, mask, {}, noisy ? 1 : 0, seed};
    std::copy(fill.begin(), fill.end(), op.fill);
    return record(image, op);
  });
  cv.def("levels", [](const Image& image, int method) {
    return record(image, ops::cvcuda::Levels{{}, static_cast<ops::cvcuda::Levels::Method>(method)});
  });
}

void bind_cv_windows(nb::module_& cv) {
  cv.def("window_sum", [](const Image& image, int width, int height, const std::vector<float>& weights) {
    ops::cvcuda::WindowSum op{{{}, {width, height}}};
    std::copy_n(weights.begin(), std::min(weights.size(), std::size(op.weights)), op.weights);
    return record(image, op);
  });
  cv.def("window_mean", [](const Image& image, int width, int height, float space, float colour, bool round) {
    return record(image, ops::cvcuda::WindowMean{{{}, {width, height}}, space, colour, round ? 1 : 0});
  });
  cv.def("window_rank", [](const Image& image, int width, int height, int rank) {
    return record(image, ops::cvcuda::WindowRank{{{}, {width, height}},
                                                 static_cast<ops::cvcuda::WindowRank::Rank>(rank)});
  });
}

}  // namespace

void bind_cv_filters(nb::module_& module) {
  nb::module_ cv = module.def_submodule("cv");
  bind_cv_colour(cv);
  bind_cv_windows(cv);
}

}  // namespace headrace::bindings
