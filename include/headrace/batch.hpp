// Images that are handled as a whole.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "headrace/image.hpp"

namespace headrace {

/// A sequence of images, flat or nested. The first dimension counts samples; further ones make clips.
class Batch {
 public:
  explicit Batch(std::vector<Image> images);
  /// `shape` says how the images nest. An empty one holds a single image.
  Batch(std::vector<Image> images, Shape shape);
  Batch(const Batch&) = default;
  Batch(Batch&&) = default;
  Batch& operator=(const Batch&) = default;
  Batch& operator=(Batch&&) = default;
  ~Batch();
  /// Reads files on several threads. A bad file's error is kept until its pixels are asked for.
  static Batch open(std::span<const std::filesystem::path> paths, std::optional<Mode> mode = Mode::RGB);

  /// The images in row-major order.
  const std::vector<Image>& images() const noexcept { return images_; }
  const Shape& shape() const noexcept { return shape_; }

  /// Replaces each image with `function(image, flat index)`. An argument that does not suit the
  /// stand-in for a bad file is not an error.
  [[nodiscard]] Batch map(const std::function<Image(const Image&, std::size_t)>& function) const;

 private:
  std::vector<Image> images_;
  Shape shape_;
};

}  // namespace headrace
