// Pillow's arguments, which Node and Batch read alike.
#pragma once

#include <span>
#include <string_view>

#include "bindings/bindings.hpp"
#include "codecs/source.hpp"
#include "graph/serialise.hpp"
#include "headrace/batch.hpp"

namespace headrace::bindings {

bool is_mode(std::string_view name);
Mode to_mode(std::string_view name);
int to_int(std::string_view what, double value);
Size to_size(std::string_view operation, std::span<const double> size);
Box to_box(std::string_view operation, std::span<const double> box);
/// Rounds the edges half to even, as Pillow does.
Rect to_crop(std::span<const double> box);

/// Image.transform, with Pillow's numbers for AFFINE, EXTENT and PERSPECTIVE.
Image transform(const Image& image, std::span<const double> size, int method, std::span<const double> data,
                Resampling filter, const Colour& fill);
/// Image.rotate, which never takes its shortcuts once `translate` is given, even as (0, 0).
Image rotate(const Image& image, double degrees, RotateOptions options,
             const std::optional<std::array<double, 2>>& translate);
/// ImageFilter's GaussianBlur or BoxBlur.
Image blur(const Image& image, bool gaussian, double radius_x, double radius_y);

void bind_node_operations(nb::module_& module, nb::class_<Image>& node);
void bind_batch_operations(nb::class_<Batch>& batch);

/// The contents of a `bytes` object, kept alive.
SharedBytes share_bytes(nb::handle bytes);
/// The same without an owner.
std::span<const std::uint8_t> content_of(nb::handle bytes);
inline nb::bytes to_bytes(const SharedBytes& shared) {
  return nb::bytes(shared.bytes.data(), shared.bytes.size());
}

/// Adds a `bytes` object to the list, for the caller to fill before Python sees it.
inline std::uint8_t* append_unset_bytes(nb::list& list, std::size_t size) {
  const nb::object bytes = nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  if (!bytes.is_valid()) throw nb::python_error();
  list.append(bytes);
  return reinterpret_cast<std::uint8_t*>(PyBytes_AsString(bytes.ptr()));
}

nb::bytes pack_to_bytes(const Batch& batch);
nb::bytes packed_bytes(const Packed& packed);
Batch unpack_bytes(const nb::bytes& bytes);

}  // namespace headrace::bindings
