#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "core/storage.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"
#include "ops/modes.hpp"
#include "ops/node.hpp"
#include "runtime/serialise.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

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
      if (opened && (mode || !is_clipped(*opened)))
        image = mode ? opened->convert(*mode) : *std::move(opened);
    } catch (const std::exception&) {
      image.reset();
    }
  }
};

Batch open_batch(nb::handle sources, Shape shape, std::optional<std::string_view> mode_name,
                 nb::handle others) {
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
  nb::list left;
  for (const Opening& opening : openings) {
    if (!opening.image) left.append(opening.source);
  }
  const auto rest = nb::len(left) > 0 ? nb::cast<std::vector<Image>>(others(left)) : std::vector<Image>();
  std::vector<Image> images;
  images.reserve(openings.size());
  std::size_t next = 0;
  for (Opening& opening : openings)
    images.push_back(opening.image ? *std::move(opening.image) : rest.at(next++));
  return {std::move(images), std::move(shape)};
}

Batch take(const Batch& batch, std::size_t start, Shape shape) {
  const std::size_t count = bytes_of(shape, DType::UInt8);
  if (start > batch.images().size() || count > batch.images().size() - start)
    throw nb::index_error("batch index out of range");
  const auto part = std::span(batch.images()).subspan(start, count);
  return {{part.begin(), part.end()}, std::move(shape)};
}

bool needs_host_decoder(const Batch& batch) {
  return std::ranges::any_of(batch.images(),
                             [](const Image& image) { return node_of(image).source->needs_host_decoder(); });
}

}  // namespace

void bind_batch(nb::module_& module) {
  nb::class_<Batch> batch(module, "Batch");
  bind_batch_operations(batch);
  batch
      .def(
          "__init__",
          [](Batch* self, std::vector<Image> nodes, std::optional<Shape> shape) {
            new (self) Batch(shape ? Batch(std::move(nodes), *std::move(shape)) : Batch(std::move(nodes)));
          },
          "nodes"_a, "shape"_a = nb::none())
      .def_static("open", open_batch, "sources"_a, "shape"_a, "mode"_a.none(), "others"_a)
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
      .def_prop_ro("needs_host_decoder", needs_host_decoder)
      .def_prop_ro("packed_bytes", [](const Batch& self) { return Packed(self).size(); })
      .def("__getstate__", pack_to_bytes)
      .def("__setstate__",
           [](Batch& self, const nb::bytes& state) { new (&self) Batch(unpack_bytes(state)); });
}

}  // namespace headrace::bindings
