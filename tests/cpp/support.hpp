// What the tests share: the device under test, and JPEGs that libjpeg writes and reads.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "headrace/stack.hpp"

namespace headrace::testing {

using Bytes = std::vector<std::uint8_t>;

/// $HEADRACE_TEST_DEVICE, by default the CPU.
Device test_device();

/// Interleaved bytes on the host.
struct Picture {
  Size size;
  int channels = 3;
  Bytes bytes;

  Picture cropped(Rect rect) const;
  /// An image of these pixels.
  Image image() const;
};

/// Slopes of colour with grain that grows to the right, so that a JPEG of it has short and long codes.
Picture noise_picture(Size size, int channels = 3, unsigned seed = 0);

struct JpegOptions {
  int across = 2;  ///< Luma's sampling factors.
  int down = 2;
  int quality = 85;
  int restart_interval = 0;
  bool optimised = false;
  bool progressive = false;
};

Bytes encode_jpeg(const Picture& picture, const JpegOptions& options = {});
/// libjpeg's decode of the whole file, with its defaults, which are Pillow's.
Picture decode_jpeg(std::span<const std::uint8_t> file);

/// A contiguous tensor's bytes.
Bytes bytes_on_host(const Tensor& tensor);
/// The images' interleaved bytes, computed as one batch on the device under test.
std::vector<Bytes> computed(std::vector<Image> images);

}  // namespace headrace::testing
