#include "bindings/arguments.hpp"

#include <cmath>

#include "runtime/serialise.hpp"

namespace headrace::bindings {

Mode to_mode(std::string_view name) { return named<Mode>(mode_names(), name, "mode"); }

int to_int(std::string_view what, double value) {
  if (!(std::abs(value) <= kMaxCoordinate) || value != std::floor(value)) {
    refuse("{} is {}, but must be a whole number of at most {}", what, value, kMaxCoordinate);
  }
  return static_cast<int>(value);
}

Size to_size(std::span<const double> size) {
  if (size.size() != 2) refuse("resize: the size is ({}), but must be (width, height)", listed(size));
  return {to_int("resize: the width", size[0]), to_int("resize: the height", size[1])};
}

Box to_box(std::string_view operation, std::span<const double> box) {
  if (box.size() != 4 || !(box[0] <= box[2] && box[1] <= box[3])) {
    refuse(
        "{}: the box is ({}), but must be (left, top, right, bottom), with left <= right and top <= bottom",
        operation, listed(box));
  }
  return {box[0], box[1], box[2], box[3]};
}

Rect to_crop(std::span<const double> box) {
  const Box edges = to_box("crop", box);
  const auto edge = [&](std::size_t i) { return to_int("crop: an edge", std::nearbyint(edges[i])); };
  return from_edges(edge(0), edge(1), edge(2), edge(3));
}

SharedBytes share_bytes(nb::handle bytes) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(PyBytes_AsString(bytes.ptr()));
  return {{data, static_cast<std::size_t>(PyBytes_Size(bytes.ptr()))}, hold(bytes)};
}

nb::bytes pack_to_bytes(const Batch& batch) {
  const Packed packed(batch);
  nb::bytes bytes(static_cast<const char*>(nullptr), packed.size());
  packed.write({reinterpret_cast<std::uint8_t*>(PyBytes_AsString(bytes.ptr())), packed.size()});
  return bytes;
}

Batch unpack_buffer(nb::handle buffer) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(buffer.ptr(), view.get(), PyBUF_SIMPLE) != 0) throw nb::python_error();
  const std::span bytes(static_cast<const std::uint8_t*>(view->buf), static_cast<std::size_t>(view->len));
  const SharedBytes data{bytes, released_with_gil<Py_buffer>(view.release(), [](Py_buffer* held) {
                           PyBuffer_Release(held);
                           delete held;
                         })};
  // Giving up the GIL for a small buffer would cost more than it frees.
  constexpr std::size_t kLarge = 1 << 20;
  return bytes.size() < kLarge ? unpack(data) : without_gil([&] { return unpack(data); });
}

}  // namespace headrace::bindings
