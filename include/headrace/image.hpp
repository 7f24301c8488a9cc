// An image: encoded bytes, plus the operations asked of it so far.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "headrace/geometry.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

/// What the channels mean, as in Pillow. P holds palette indices, Bilevel holds 0 or 255, and I16 is grey of
/// uint16. A tensor has None: its channels are only numbered.
enum class Mode : std::int32_t {
  None = -1,
  L = 0,
  LA = 1,
  RGB = 2,
  RGBA = 3,
  CMYK = 4,
  P = 5,
  Bilevel = 6,
  I16 = 7
};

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

/// A value for each channel.
using Colour = std::array<float, 4>;

struct RotateOptions {
  Resampling filter = Resampling::Nearest;
  /// Makes the result large enough for the whole image, were it turned about its middle.
  bool expand = false;
  /// By default the middle of the image.
  std::optional<std::array<double, 2>> center = std::nullopt;
  /// A shift after the turn.
  std::array<double, 2> translate = {};
  Colour fill = {};
};

struct Node;

/// An immutable, cheaply copied image. Methods record an operation; `stack` and `compute` make the pixels.
///
/// The C++ library has no Pillow to fall back on. It decodes JPEG, PNG and WebP, and throws DecodeError for
/// other formats and for files that Pillow might refuse: a PNG with a wrong checksum or very long text, and a
/// JPEG with odd metadata, no end marker or, before libjpeg-turbo 3, missing scans. `convert` looks palettes
/// up, and refuses to turn a single transparent colour into alpha.
class Image {
 public:
  /// Reads a file and its header. Throws DecodeError, or std::filesystem::filesystem_error.
  static Image open(const std::filesystem::path& path);
  /// Reads the header of an encoded file. The bytes are copied unless `owner` keeps them alive and unchanged.
  static Image from_bytes(std::span<const std::uint8_t> bytes, std::shared_ptr<const void> owner = nullptr,
                          const std::string& name = {});
  /// Copies an HW or HWC tensor of uint8, uint16 or float32, on its own device. The mode follows the
  /// channels.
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
  /// Takes the pixel at (x, y) from (ax + by + c, dx + ey + f), or `fill` where that lies outside the image.
  /// The filter is Nearest, Bilinear or Bicubic.
  [[nodiscard]] Image affine(Size size, const std::array<double, 6>& inverse,
                             Resampling filter = Resampling::Nearest, const Colour& fill = {}) const;
  /// As affine(), with both coordinates divided by gx + hy + 1.
  [[nodiscard]] Image perspective(Size size, const std::array<double, 8>& inverse,
                                  Resampling filter = Resampling::Nearest, const Colour& fill = {}) const;
  /// Turns anticlockwise.
  [[nodiscard]] Image rotate(double degrees, const RotateOptions& options = {}) const;
  /// Applies the orientation in the file's EXIF data, unless that has been done.
  [[nodiscard]] Image exif_transpose() const;

 private:
  friend struct ImageAccess;
  explicit Image(std::shared_ptr<const Node> node) noexcept : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace headrace
