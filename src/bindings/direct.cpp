// The operations of `compat.cvcuda` that run directly on tensors.
#include "runtime/direct.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

#include "bindings/arrays.hpp"

namespace headrace::bindings {

void bind_direct(nb::module_& cv) {
  using namespace nb::literals;
  const auto on = [](nb::handle stream, const Tensor& written, auto work) {
    const Stream queue = to_stream(stream);
    without_gil([&] { work(queue); });
    release_inputs(written, queue);
  };
  // For work that says whether the memory suited it.
  const auto tried_on = [](nb::handle stream, const Tensor& written, auto work) {
    const Stream queue = to_stream(stream);
    const bool done = without_gil([&] { return work(queue); });
    if (done) release_inputs(written, queue);
    return done;
  };
  cv.def(
      "copy",
      [on](const Tensor& to, const Tensor& from, nb::handle stream) {
        on(stream, to, [&](const Stream& queue) { direct::copy(to, from, queue); });
      },
      "to"_a, "source"_a, "stream"_a.none());
  cv.def(
      "convert_yuv",
      [tried_on](const Tensor& to, const Tensor& from, bool to_yuv, int layout, int black,
                 const std::array<std::int32_t, 9>& weights, bool averages, nb::handle stream) {
        ops::cvcuda::ToYuv op;
        op.layout = static_cast<ops::cvcuda::YuvLayout>(layout), op.black = black,
        op.averages = averages ? 1 : 0;
        std::ranges::copy(weights, op.weights);
        return tried_on(stream, to, [&](const Stream& queue) {
          return direct::convert_yuv(to, from, op, to_yuv, queue);
        });
      },
      "to"_a, "source"_a, "to_yuv"_a, "layout"_a, "black"_a, "weights"_a, "averages"_a, "stream"_a.none());
  cv.def(
      "equalise",
      [tried_on](const Tensor& to, const Tensor& from, int across, int down, std::uint32_t limit,
                 nb::handle stream) {
        return tried_on(stream, to, [&](const Stream& queue) {
          return direct::equalise(to, from, {across, down}, limit, queue);
        });
      },
      "to"_a, "source"_a, "across"_a, "down"_a, "limit"_a, "stream"_a.none());
  cv.def(
      "distort",
      [tried_on](const Tensor& to, const Tensor& from, const std::vector<int>& qualities, nb::handle stream) {
        return tried_on(stream, to,
                        [&](const Stream& queue) { return direct::distort(to, from, qualities, queue); });
      },
      "to"_a, "source"_a, "qualities"_a, "stream"_a.none());
  cv.def(
      "filter_jointly",
      [tried_on](const Tensor& to, const Tensor& from, const Tensor& guide,
                 const std::vector<direct::BilateralWeights>& weights, int border, nb::handle stream) {
        return tried_on(stream, to, [&](const Stream& queue) {
          return direct::filter_jointly(to, from, guide, weights, static_cast<Border>(border), queue);
        });
      },
      "to"_a, "source"_a, "guide"_a, "weights"_a, "border"_a, "stream"_a.none());
  cv.def(
      "count_levels",
      [on](const Tensor& counts, const Tensor& images, const std::optional<Tensor>& masks,
           nb::handle stream) {
        on(stream, counts, [&](const Stream& queue) { direct::count_levels(counts, images, masks, queue); });
      },
      "counts"_a, "images"_a, "masks"_a.none(), "stream"_a.none());
  cv.def(
      "find_extremes",
      [on](const direct::ExtremeResults& least, const direct::ExtremeResults& greatest,
           const std::vector<Tensor>& images, nb::handle stream) {
        if (!least && !greatest) return;
        on(stream, std::get<0>(least ? *least : *greatest),
           [&](const Stream& queue) { direct::find_extremes(least, greatest, images, queue); });
      },
      "least"_a.none(), "greatest"_a.none(), "images"_a, "stream"_a.none());
  cv.def(
      "new_extremes",
      [](bool least, bool greatest, const std::vector<Tensor>& images, std::int64_t room, nb::handle stream) {
        const Stream queue = to_stream(stream);
        std::vector<Tensor> made =
            without_gil([&] { return direct::new_extremes(least, greatest, images, room, queue); });
        release_inputs(made.at(0), queue);
        return made;
      },
      "least"_a, "greatest"_a, "images"_a, "room"_a, "stream"_a.none());
  cv.def(
      "suppress",
      [on](const Tensor& kept, const Tensor& boxes, const Tensor& scores, float least_score,
           float most_overlap, nb::handle stream) {
        on(stream, kept, [&](const Stream& queue) {
          direct::suppress(kept, boxes, scores, least_score, most_overlap, queue);
        });
      },
      "kept"_a, "boxes"_a, "scores"_a, "least_score"_a, "most_overlap"_a, "stream"_a.none());
  cv.def(
      "mark_boxes",
      [on](const Tensor& images, const Tensor& from, const nb::bytes& table, int marking, nb::handle stream) {
        std::vector<direct::MarkedBox> boxes(table.size() / sizeof(direct::MarkedBox));
        if (!boxes.empty()) std::memcpy(boxes.data(), table.data(), boxes.size() * sizeof(direct::MarkedBox));
        on(stream, images, [&](const Stream& queue) {
          direct::mark_boxes(images, from, boxes, static_cast<direct::Marking>(marking), queue);
        });
      },
      "images"_a, "source"_a, "boxes"_a, "marking"_a, "stream"_a.none());
}

}  // namespace headrace::bindings
