#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "core/storage.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"
#include "ops/tensor_ops.hpp"
#include "runtime/serialise.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;
using Array = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// An argument with one row for all images, or one for each.
class Rows {
 public:
  Rows(const Array& array, const Batch& batch, std::string_view what) : array_(array) {
    if ((array.shape(0) != 1 && array.shape(0) != batch.images().size()) || array.shape(1) == 0) {
      refuse("{} has {} rows, but must have one, or one for each of the {} images", what, array.shape(0),
             batch.images().size());
    }
  }

  std::span<const double> operator[](std::size_t index) const {
    return {array_.data() + (array_.shape(0) == 1 ? 0 : index) * array_.shape(1), array_.shape(1)};
  }

 private:
  const Array& array_;
};

// One source on its way to an image.
struct Opening {
  nb::object source;
  SharedBytes file = {};
  std::string path = {};
  std::optional<Image> image = std::nullopt;

  // Leaves `image` empty if anything is amiss; Python then tries again and says what.
  void open(std::optional<Mode> mode) {
    try {
      if (!path.empty()) file = read_file(path);
      std::optional<Image> opened = open_file(file, path);
      if (opened) image = mode ? opened->convert(*mode) : *std::move(opened);
    } catch (const std::exception&) {
      image.reset();
    }
  }
};

Batch open_batch(nb::handle sources, Shape shape, std::optional<std::string_view> mode_name,
                 nb::handle other) {
  const TraceRange range("headrace: open");
  const auto names = mode_names();
  const bool known = !mode_name || std::find(names.begin(), names.end(), *mode_name) != names.end();
  const std::optional<Mode> mode = known && mode_name ? std::optional(to_mode(*mode_name)) : std::nullopt;
  // In a large data set each source is a cache miss, so start them all before the first is touched.
  if (PyList_Check(sources.ptr())) {
    for (Py_ssize_t i = 0; i < PyList_Size(sources.ptr()); ++i)
      __builtin_prefetch(PyList_GetItem(sources.ptr(), i), 1);
  }
  std::vector<Opening> openings;
  openings.reserve(nb::len_hint(sources));
  bool reads = false;
  for (const nb::handle source : sources) {
    Opening& opening = openings.emplace_back(Opening{nb::borrow(source)});
    if (PyBytes_Check(source.ptr())) opening.file = share_bytes(source);
    if (PyUnicode_Check(source.ptr())) opening.path = from_text(source);
    reads |= !opening.path.empty();
  }
  // A header costs a microsecond, mostly in cache misses; a file costs far more.
  constexpr std::size_t kHeadersAtOnce = 16;
  if (known)
    without_gil([&] {
      parallel_for(
          openings.size(), [&](std::size_t i) { openings[i].open(mode); }, reads ? 1 : kHeadersAtOnce);
    });
  std::vector<Image> images;
  images.reserve(openings.size());
  for (Opening& opening : openings)
    images.push_back(opening.image ? *std::move(opening.image) : nb::cast<Image>(other(opening.source)));
  return {std::move(images), std::move(shape)};
}

Batch take(const Batch& batch, std::size_t start, Shape shape) {
  const std::size_t count = bytes_of(shape, DType::UInt8);
  if (start > batch.images().size() || count > batch.images().size() - start)
    throw nb::index_error("batch index out of range");
  const auto part = std::span(batch.images()).subspan(start, count);
  return {{part.begin(), part.end()}, std::move(shape)};
}

Batch resize(const Batch& batch, const Array& size_array, const Array& filter_array,
             const std::optional<Array>& box_array) {
  const Rows sizes(size_array, batch, "resize: size");
  const Rows filters(filter_array, batch, "resize: resample");
  const std::optional<Rows> boxes =
      box_array ? std::optional(Rows(*box_array, batch, "resize: box")) : std::nullopt;
  return batch.map([&](const Image& image, std::size_t i) {
    return image.resize(to_size(sizes[i]),
                        static_cast<Resampling>(to_int("resize: the filter", filters[i][0])),
                        boxes ? std::optional(to_box("resize", (*boxes)[i])) : std::nullopt);
  });
}

void bind_packing(nb::module_& module) {
  nb::class_<Packed>(module, "Packed")
      .def(nb::init<const Batch&>())
      .def_prop_ro("nbytes", &Packed::size)
      .def("write", [](const Packed& self, nb::handle buffer) {
        Py_buffer view;
        if (PyObject_GetBuffer(buffer.ptr(), &view, PyBUF_WRITABLE) != 0) throw nb::python_error();
        const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
        without_gil([&] {
          self.write({static_cast<std::uint8_t*>(view.buf), static_cast<std::size_t>(view.len)});
        });
      });
  module.def("unpack", unpack_buffer);
}

}  // namespace

void bind_batch(nb::module_& module) {
  nb::class_<Batch>(module, "Batch")
      .def(
          "__init__",
          [](Batch* self, std::vector<Image> nodes, std::optional<Shape> shape) {
            new (self) Batch(shape ? Batch(std::move(nodes), *std::move(shape)) : Batch(std::move(nodes)));
          },
          "nodes"_a, "shape"_a = nb::none())
      .def_static("open", open_batch, "sources"_a, "shape"_a, "mode"_a.none(), "other"_a)
      .def_prop_ro("shape", [](const Batch& self) { return to_python(self.shape()); })
      .def("__len__", [](const Batch& self) { return self.images().size(); })
      .def("__getitem__",
           [](const Batch& self, std::int64_t index) {
             return take(self,
                         static_cast<std::size_t>(index < 0 ? index + std::ssize(self.images()) : index), {})
                 .images()[0];
           })
      .def("nodes", [](const Batch& self) { return self.images(); })
      .def("take", take)
      .def("convert",
           [](const Batch& self, std::string_view name) {
             return self.map(
                 [mode = to_mode(name)](const Image& image, std::size_t) { return image.convert(mode); });
           })
      .def("crop",
           [](const Batch& self, const Array& array) {
             return self.map([boxes = Rows(array, self, "crop: box")](const Image& image, std::size_t i) {
               return image.crop(to_crop(boxes[i]));
             });
           })
      .def("resize", resize, "sizes"_a, "filters"_a, "boxes"_a = nb::none())
      .def("transpose",
           [](const Batch& self, const Array& array) {
             return self.map([methods = Rows(array, self, "transpose: method")](const Image& image,
                                                                                std::size_t i) {
               return image.transpose(static_cast<Transpose>(to_int("transpose: the method", methods[i][0])));
             });
           })
      .def("cast",
           [](const Batch& self, nb::handle name) {
             return self.map(
                 [dtype = *to_dtype(name)](const Image& image, std::size_t) { return cast(image, dtype); });
           })
      .def("__getstate__", pack_to_bytes)
      .def("__setstate__",
           [](Batch& self, const nb::bytes& state) { new (&self) Batch(unpack_buffer(state)); });
  bind_packing(module);
}

}  // namespace headrace::bindings
