// An image: encoded bytes, plus the operations asked of it so far.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "headrace/geometry.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

/// What the channels mean, as in Pillow. P holds palette indices, and Bilevel holds 0 or 255.
enum class Mode : std::int32_t { L = 0, LA = 1, RGB = 2, RGBA = 3, CMYK = 4, P = 5, Bilevel = 6 };

/// Pillow's filters, with Pillow's numbers.
enum class Resampling : std::int32_t {
  Nearest = 0,
  Lanczos = 1,
  Bilinear = 2,
  Bicubic = 3,
  Box = 4,
  Hamming = 5
};

/// Pillow's flips and quarter turns, with Pillow's numbers. Turns are anticlockwise.
enum class Transpose : std::int32_t {
  FlipLeftRight = 0,
  FlipTopBottom = 1,
  Rotate90 = 2,
  Rotate180 = 3,
  Rotate270 = 4,
  Transpose = 5,
  Transverse = 6,
};

struct Node;

/// An immutable, cheaply copied image. Methods record an operation; `stack` and `compute` make the pixels.
class Image {
 public:
  /// Reads a file and its header. Throws DecodeError, or std::filesystem::filesystem_error.
  static Image open(const std::filesystem::path& path);
  /// Reads the header of an encoded file. The bytes are copied unless `owner` keeps them alive and unchanged.
  static Image from_bytes(std::span<const std::uint8_t> bytes, std::shared_ptr<const void> owner = nullptr,
                          const std::string& name = {});
  /// Copies an HW or HWC tensor of uint8 or float32, on its own device. The mode follows the channels.
  static Image from_pixels(const Tensor& pixels, std::optional<Mode> mode = std::nullopt,
                           const Stream& stream = {});

  Size size() const noexcept;
  Mode mode() const noexcept;
  int channels() const noexcept;
  DType dtype() const noexcept;
  /// Maps the source's coordinates to this image's. Pixel centres are at .5.
  Matrix matrix() const;

  [[nodiscard]] Image convert(Mode mode) const;
  /// Whatever lies outside the image is zero.
  [[nodiscard]] Image crop(Rect rect) const;
  /// Scales `box`, by default the whole image, to `size`.
  [[nodiscard]] Image resize(Size size, Resampling filter = Resampling::Bicubic,
                             std::optional<Box> box = std::nullopt) const;
  [[nodiscard]] Image transpose(Transpose method) const;

 private:
  friend struct ImageAccess;
  explicit Image(std::shared_ptr<const Node> node) noexcept : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace headrace
