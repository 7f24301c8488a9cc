// The operations that Python can record on a Batch, with arguments for each image.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "bindings/arguments.hpp"
#include "bindings/fields.hpp"
#include "graph/node.hpp"
#include "graph/record_colour.hpp"
#include "graph/record_torch.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;
using Array = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// An argument with one row for all images, or one for each.
class Rows {
 public:
  Rows(const Array& array, const Batch& batch, std::string_view what) : array_(array), what_(what) {
    if ((array.shape(0) != 1 && array.shape(0) != batch.images().size()) || array.shape(1) == 0) {
      refuse("{} has {} rows, but must have one, or one for each of the {} images", what, array.shape(0),
             batch.images().size());
    }
  }

  static std::optional<Rows> of(const std::optional<Array>& array, const Batch& batch,
                                std::string_view what) {
    return array ? std::optional(Rows(*array, batch, what)) : std::nullopt;
  }

  std::span<const double> operator[](std::size_t index) const {
    return {array_.data() + (array_.shape(0) == 1 ? 0 : index) * array_.shape(1), array_.shape(1)};
  }

  template <class T = int>
  T whole(std::size_t index) const {
    return static_cast<T>(to_int(what_, (*this)[index][0]));
  }

  template <class T, std::size_t Count>
  std::array<T, Count> numbers(std::size_t index) const {
    std::array<T, Count> result{};
    if (array_.shape(1) != Count)
      refuse("{} has {} numbers, but must have {}", what_, array_.shape(1), Count);
    std::copy_n((*this)[index].begin(), Count, result.begin());
    return result;
  }

 private:
  const Array& array_;
  std::string_view what_;
};

Batch resize_each(const Batch& batch, const Array& size, const Array& filter,
                  const std::optional<Array>& box) {
  const Rows sizes(size, batch, "resize: size");
  const Rows filters(filter, batch, "resize: the filter");
  const auto boxes = Rows::of(box, batch, "resize: box");
  return batch.map([&](const Image& image, std::size_t i) {
    return image.resize(to_size("resize", sizes[i]), filters.whole<Resampling>(i),
                        boxes ? std::optional(to_box("resize", (*boxes)[i])) : std::nullopt);
  });
}

Batch rotate_each(const Batch& batch, const Array& angle, const Array& filter, const Array& expand,
                  const std::optional<Array>& center, const std::optional<Array>& translate,
                  const Array& fill) {
  const Rows angles(angle, batch, "rotate: angle");
  const Rows filters(filter, batch, "rotate: the filter");
  const Rows expands(expand, batch, "rotate: expand");
  const auto centers = Rows::of(center, batch, "rotate: center");
  const auto shifts = Rows::of(translate, batch, "rotate: translate");
  const Rows fills(fill, batch, "rotate: fillcolor");
  return batch.map([&](const Image& image, std::size_t i) {
    const auto pair = [i](const std::optional<Rows>& rows) {
      return rows ? std::optional(rows->numbers<double, 2>(i)) : std::nullopt;
    };
    return rotate(
        image, angles[i][0],
        {filters.whole<Resampling>(i), expands[i][0] != 0, pair(centers), {}, fills.numbers<float, 4>(i)},
        pair(shifts));
  });
}

Batch transform_each(const Batch& batch, const Array& size, int method, const Array& data,
                     const Array& filter, const Array& fill) {
  const Rows sizes(size, batch, "transform: size");
  const Rows coefficients(data, batch, "transform: data");
  const Rows filters(filter, batch, "transform: the filter");
  const Rows fills(fill, batch, "transform: fillcolor");
  return batch.map([&](const Image& image, std::size_t i) {
    return transform(image, sizes[i], method, coefficients[i], filters.whole<Resampling>(i),
                     fills.numbers<float, 4>(i));
  });
}

// A method whose one argument has rows: `function(image, rows, index)`.
template <class Function>
auto with_rows(const char* what, Function function) {
  return [what, function](const Batch& batch, const Array& array) {
    const Rows rows(array, batch, what);
    return batch.map([&](const Image& image, std::size_t i) { return function(image, rows, i); });
  };
}

}  // namespace

void bind_batch_operations(nb::class_<Batch>& batch) {
  batch
      .def(
          "record",
          [](const Batch& self, std::string_view name, const std::optional<Image>& other,
             const nb::kwargs& fields) {
            return self.map([&other, op = to_operation(name, fields)](const Image& image, std::size_t) {
              return record(image, op, other);
            });
          },
          "name"_a, "other"_a = nb::none(), "fields"_a,
          nb::sig("def record(self, name: str, other: Node | None = None, **fields: object) -> Batch"),
          "As `Node.record`, with the same arguments for every image.")
      .def("convert",
           [](const Batch& self, std::string_view name) {
             return self.map(
                 [mode = to_mode(name)](const Image& image, std::size_t) { return image.convert(mode); });
           })
      .def("crop", with_rows("crop: box", [](const Image& image, const Rows& boxes,
                                             std::size_t i) { return image.crop(to_crop(boxes[i])); }))
      .def("resize", resize_each, "sizes"_a, "filters"_a, "boxes"_a = nb::none())
      .def("transpose", with_rows("transpose: the method",
                                  [](const Image& image, const Rows& methods, std::size_t i) {
                                    return image.transpose(methods.whole<Transpose>(i));
                                  }))
      .def("rotate", rotate_each, "degrees"_a, "filters"_a, "expand"_a, "centers"_a.none(),
           "translate"_a.none(), "fills"_a)
      .def("transform", transform_each)
      .def("exif_transpose",
           [](const Batch& self) {
             return self.map([](const Image& image, std::size_t) { return image.exif_transpose(); });
           })
      .def("blur",
           with_rows("filter",
                     [](const Image& image, const Rows& blurs, std::size_t i) {
                       const auto [gaussian, x, y] = blurs.numbers<double, 3>(i);
                       return blur(image, gaussian != 0, x, y);
                     }),
           "A row holds the arguments of `Node.blur`.")
      .def("getchannel", with_rows("getchannel: the channel",
                                   [](const Image& image, const Rows& channels, std::size_t i) {
                                     return permute_channels(image, std::array{channels.whole(i)});
                                   }))
      .def("cast", [](const Batch& self, nb::handle name) {
        return self.map(
            [dtype = *to_dtype(name)](const Image& image, std::size_t) { return cast(image, dtype); });
      });
}

}  // namespace headrace::bindings
