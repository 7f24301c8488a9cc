// Encoding images as JPEG files. It stays outside the planner, since a file's size is not known beforehand.
#pragma once

#include "codecs/encoding.hpp"
#include "headrace/stack.hpp"

namespace headrace {

/// Whether the image is grey or RGB, of uint8, and of a size that JPEG holds.
bool suits_jpeg(const Image& image);

struct EncodeOptions {
  /// By default the stream's device, else that of the inputs, else default_device().
  std::optional<Device> device = std::nullopt;
  Stream stream = {};
  OnError on_error = OnError::Raise;
  JpegOptions jpeg = {};
};

/// Writes the file that Pillow would for each image, in order. Pixels are made for a bounded number of images
/// at a time. It returns the errors of those that became zeros.
std::vector<DecodeError> encode_jpeg(std::span<const Image> images, const EncodeOptions& options,
                                     const FileSink& sink);

}  // namespace headrace
