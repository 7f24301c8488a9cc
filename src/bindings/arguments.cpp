#include "bindings/arguments.hpp"

#include <algorithm>
#include <cmath>

#include "graph/record_colour.hpp"

namespace headrace::bindings {

bool is_mode(std::string_view name) { return std::ranges::count(mode_names(), name) > 0; }

Mode to_mode(std::string_view name) { return named<Mode>(mode_names(), name, "mode"); }

int to_int(std::string_view what, double value) {
  if (!(std::abs(value) <= kMaxCoordinate) || value != std::floor(value)) {
    refuse("{} is {}, but must be a whole number of at most {}", what, value, kMaxCoordinate);
  }
  return static_cast<int>(value);
}

Size to_size(std::string_view operation, std::span<const double> size) {
  const auto is_side = [](double side) {
    return std::abs(side) <= kMaxCoordinate && side == std::floor(side);
  };
  if (size.size() != 2 || !is_side(size[0]) || !is_side(size[1])) {
    refuse("{}: the size is ({}), but must be (width, height), each a whole number of at most {}", operation,
           listed(size), kMaxCoordinate);
  }
  return {static_cast<int>(size[0]), static_cast<int>(size[1])};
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

Image transform(const Image& image, std::span<const double> size, int method, std::span<const double> data,
                Resampling filter, const Colour& fill) {
  constexpr int kAffine = 0;
  constexpr int kExtent = 1;
  constexpr int kPerspective = 2;
  const Size out = to_size("transform", size);
  const auto& d = data;
  if (method == kAffine && d.size() >= 6)
    return image.affine(out, {d[0], d[1], d[2], d[3], d[4], d[5]}, filter, fill);
  if (method == kExtent && d.size() == 4)
    return image.affine(out, {(d[2] - d[0]) / size[0], 0, d[0], 0, (d[3] - d[1]) / size[1], d[1]}, filter,
                        fill);
  if (method == kPerspective && d.size() >= 8)
    return image.perspective(out, {d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7]}, filter, fill);
  refuse(
      "transform: got method {} with {} numbers, but AFFINE (0) takes 6, EXTENT (1) 4 and PERSPECTIVE (2) 8",
      method, d.size());
}

Image rotate(const Image& image, double degrees, RotateOptions options,
             const std::optional<std::array<double, 2>>& translate) {
  if (translate) {
    options.translate = *translate;
    if (!options.center) options.center = {image.size().width / 2.0, image.size().height / 2.0};
  }
  return image.rotate(degrees, options);
}

Image blur(const Image& image, bool gaussian, double radius_x, double radius_y) {
  return gaussian ? box_gaussian_blur(image, radius_x, radius_y) : box_blur(image, radius_x, radius_y);
}

std::span<const std::uint8_t> content_of(nb::handle bytes) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(PyBytes_AsString(bytes.ptr()));
  return {data, static_cast<std::size_t>(PyBytes_Size(bytes.ptr()))};
}

SharedBytes share_bytes(nb::handle bytes) { return {content_of(bytes), hold(bytes)}; }

nb::bytes pack_to_bytes(const Batch& batch) { return packed_bytes(Packed(batch)); }

nb::bytes packed_bytes(const Packed& packed) {
  nb::bytes bytes(static_cast<const char*>(nullptr), packed.size());
  packed.write({reinterpret_cast<std::uint8_t*>(PyBytes_AsString(bytes.ptr())), packed.size()});
  return bytes;
}

Batch unpack_bytes(const nb::bytes& bytes) {
  const SharedBytes data = share_bytes(bytes);
  // Giving up the GIL for a small buffer would cost more than it frees.
  constexpr std::size_t kLarge = 1 << 20;
  return bytes.size() < kLarge ? unpack(data) : without_gil([&] { return unpack(data); });
}

}  // namespace headrace::bindings
