#include "runtime/encode.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "bindings/arrays.hpp"
#include "bindings/signals.hpp"
#include "core/storage.hpp"
#include "graph/node.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

// The start of the image and JFIF's segment, with which the encoders begin every file.
constexpr std::size_t kUsualOpening = 20;

// Where only one of the two places can hold the channels, it does. Otherwise `prefers_last` decides.
bool has_channels_last(const Shape& shape, std::optional<bool> stated, bool prefers_last) {
  const bool first_fits = shape[shape.size() - 3] <= kMaxChannels;
  const bool last_fits = shape.back() <= kMaxChannels;
  const bool last = stated.value_or(first_fits == last_fits ? prefers_last : last_fits);
  if (!(last ? last_fits : first_fits)) {
    refuse(
        "encode: an array has the shape ({}), but must be [..., C, H, W] or [..., H, W, C] with 1 to 4 "
        "channels, as its layout says",
        listed(shape));
  }
  return last;
}

void add_images(const Tensor& array, std::optional<bool> channels_last, bool prefers_last,
                std::vector<Image>& images) {
  if (array.dtype() != DType::UInt8 || array.shape().size() < 2) {
    refuse("encode: got an array of {} with the shape ({}), but takes images of uint8",
           name_of(array.dtype()), listed(array.shape()));
  }
  if (array.shape().size() == 2) return images.push_back(adopt_pixels(array, std::nullopt));
  const auto leading = std::ssize(array.shape()) - 3;
  Shape shape(array.shape().begin() + leading, array.shape().end());
  Shape strides(array.strides().begin() + leading, array.strides().end());
  if (!has_channels_last(array.shape(), channels_last, prefers_last)) {
    std::rotate(shape.begin(), shape.begin() + 1, shape.end());
    std::rotate(strides.begin(), strides.begin() + 1, strides.end());
  }
  const auto count = static_cast<std::int64_t>(
      bytes_of({array.shape().begin(), array.shape().begin() + leading}, DType::UInt8));
  const auto& storage = TensorAccess::storage(array);
  for (std::int64_t i = 0; i < count; ++i) {
    Address first = address_of(array.data());
    for (std::int64_t d = leading, rest = i; d-- > 0; rest /= array.shape()[d])
      first += static_cast<Address>(rest % array.shape()[d] * array.strides()[d]);
    images.push_back(adopt_pixels(
        TensorAccess::make(storage, first - storage->address(), shape, strides, DType::UInt8), std::nullopt));
  }
}

std::vector<Image> borrow_images(nb::handle arrays, std::optional<bool> channels_last, bool prefers_last,
                                 nb::handle stream) {
  const Stream queue = to_stream(stream);
  std::vector<Image> images;
  for (const nb::handle array : arrays)
    add_images(import_array(array, queue, Access::Read, "encode: the array"), channels_last, prefers_last,
               images);
  return images;
}

nb::tuple encode_images(const std::vector<Image>& images, nb::handle device, nb::handle stream, bool raises,
                        int quality, std::optional<int> subsampling, bool optimize,
                        const std::vector<nb::bytes>& openings) {
  EncodeOptions options{to_device(device),
                        to_stream(stream),
                        raises ? OnError::Raise : OnError::Zeros,
                        {quality, std::nullopt, optimize}};
  if (subsampling && (*subsampling < 0 || *subsampling > 2))
    refuse("encode: subsampling is {}, but must be 0 to 2", *subsampling);
  if (subsampling) options.jpeg.subsampling = static_cast<Subsampling>(*subsampling);
  const auto added_by = [&](std::size_t i) {
    return i < openings.size() ? std::max(openings[i].size(), kUsualOpening) - kUsualOpening : 0;
  };

  // The encoders write straight into the `bytes` objects, as far in as a longer opening needs.
  nb::list files;
  const FileSink sink = [&](std::span<const std::size_t> sizes) {
    const GilHeld gil;
    std::vector<std::uint8_t*> places;
    places.reserve(sizes.size());
    for (const std::size_t size : sizes) {
      const std::size_t added = added_by(files.size());
      places.push_back(append_unset_bytes(files, size + added) + added);
    }
    return places;
  };
  const std::vector<DecodeError> failures = interruptibly([&] { return encode_jpeg(images, options, sink); });
  for (std::size_t i = 0; i < std::min(openings.size(), files.size()); ++i)
    std::memcpy(PyBytes_AsString(files[i].ptr()), openings[i].data(), openings[i].size());
  return nb::make_tuple(files, to_python(failures));
}

// As `instance.__class__ = type`, which Python refuses where either class is built in.
void set_class(nb::handle instance, const nb::type_object& type) {
  PyTypeObject* old = Py_TYPE(instance.ptr());
  auto* wanted = reinterpret_cast<PyTypeObject*>(type.ptr());
  const bool related = old->tp_base == wanted || wanted->tp_base == old;
  if (!related || old->tp_basicsize != wanted->tp_basicsize || old->tp_dictoffset != wanted->tp_dictoffset ||
      old->tp_weaklistoffset != wanted->tp_weaklistoffset || old->tp_free != wanted->tp_free)
    throw nb::type_error("set_class: one class must derive from the other, and add no slots");
  if (PyType_HasFeature(wanted, Py_TPFLAGS_HEAPTYPE) != 0) Py_INCREF(wanted);
  Py_SET_TYPE(instance.ptr(), wanted);
  if (PyType_HasFeature(old, Py_TPFLAGS_HEAPTYPE) != 0) Py_DECREF(old);
}

}  // namespace

void bind_encoding(nb::module_& module) {
  module.def(
      "borrow_images", borrow_images, "arrays"_a, "channels_last"_a.none(), "prefers_last"_a,
      "stream"_a.none(),
      "The images in arrays of uint8, without a copy. They must not change while the nodes are in use.");
  module.def("encode_jpeg", encode_images, "nodes"_a, "device"_a.none(), "stream"_a.none(), "raises"_a,
             "quality"_a, "subsampling"_a = nb::none(), "optimize"_a = false, "openings"_a = nb::tuple(),
             "The files, and unless it `raises` the errors of those that hold zeros.\n\n"
             "An opening that is not empty replaces all that comes before its file's first table.",
             nb::sig("def encode_jpeg(nodes: collections.abc.Sequence[Node], device: object, stream: object, "
                     "raises: bool, "
                     "quality: int, subsampling: int | None = None, optimize: bool = False, openings: "
                     "collections.abc.Sequence[bytes] = ()) -> tuple[list[bytes], list[DecodeError]]"));
  module.def("set_class", set_class,
             "Changes an instance's class to a base or subclass with the same layout.");
  nb::borrow<nb::class_<Image>>(nb::type<Image>())
      .def_prop_ro("suits_jpeg", suits_jpeg, "Whether `encode_jpeg` takes it.")
      .def_prop_ro(
          "comment",
          [](const Image& self) -> std::optional<nb::bytes> {
            const EncodedFile* file = node_of(self).source->encoded();
            const std::optional<std::string_view> text =
                file != nullptr ? file->format->read_metadata(*file).comment : "";
            return text ? std::optional(nb::bytes(text->data(), text->size())) : std::nullopt;
          },
          "The comment in the source's file, which is empty if it has none. None where only Pillow can "
          "tell.");
}

}  // namespace headrace::bindings
