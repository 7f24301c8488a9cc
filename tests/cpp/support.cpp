#include "support.hpp"

#include <cstdio>
// jpeglib.h needs FILE.
#include <jpeglib.h>

#include <cstdlib>
#include <random>

#include "core/dtype.hpp"

namespace headrace::testing {

Device test_device() {
  const char* name = std::getenv("HEADRACE_TEST_DEVICE");
  return Device::parse(name != nullptr ? name : "cpu");
}

Picture Picture::cropped(Rect rect) const {
  Picture part{{rect.width, rect.height}, channels, {}};
  for (int y = rect.y; y < rect.y + rect.height; ++y) {
    const auto row = bytes.begin() + (y * size.width + rect.x) * channels;
    part.bytes.insert(part.bytes.end(), row, row + rect.width * channels);
  }
  return part;
}

Image Picture::image() const {
  Bytes copy = bytes;
  return Image::from_pixels(
      Tensor::wrap(copy.data(), {size.height, size.width, channels}, {}, DType::UInt8, Device::cpu()));
}

Picture noise_picture(Size size, int channels, unsigned seed) {
  std::mt19937 random(seed);
  Picture picture{size, channels, {}};
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int c = 0; c < channels; ++c) {
        const auto grain = random() % (1 + x * 96 / size.width);
        picture.bytes.push_back(static_cast<std::uint8_t>(x * (c + 1) + y * (4 - c) + seed * 37 + grain));
      }
    }
  }
  return picture;
}

Bytes encode_jpeg(const Picture& picture, const JpegOptions& options) {
  jpeg_compress_struct codec{};
  jpeg_error_mgr errors{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_compress(&codec);
  unsigned char* memory = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&codec, &memory, &size);
  codec.image_width = picture.size.width;
  codec.image_height = picture.size.height;
  codec.input_components = picture.channels;
  codec.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, options.quality, TRUE);
  codec.comp_info[0].h_samp_factor = options.across;
  codec.comp_info[0].v_samp_factor = options.down;
  codec.restart_interval = options.restart_interval;
  codec.optimize_coding = options.optimised ? TRUE : FALSE;
  if (options.progressive) jpeg_simple_progression(&codec);
  jpeg_start_compress(&codec, TRUE);
  for (int y = 0; y < picture.size.height; ++y) {
    auto* row = const_cast<std::uint8_t*>(&picture.bytes[y * picture.size.width * picture.channels]);
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  jpeg_destroy_compress(&codec);
  Bytes file(memory, memory + size);
  std::free(memory);
  return file;
}

Picture decode_jpeg(std::span<const std::uint8_t> file) {
  jpeg_decompress_struct codec{};
  jpeg_error_mgr errors{};
  codec.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&codec);
  jpeg_mem_src(&codec, file.data(), file.size());
  jpeg_read_header(&codec, TRUE);
  jpeg_start_decompress(&codec);
  Picture picture{{static_cast<int>(codec.output_width), static_cast<int>(codec.output_height)},
                  codec.output_components,
                  {}};
  const std::size_t row_bytes = picture.size.width * picture.channels;
  picture.bytes.resize(row_bytes * picture.size.height);
  for (int y = 0; y < picture.size.height; ++y) {
    std::uint8_t* row = &picture.bytes[y * row_bytes];
    jpeg_read_scanlines(&codec, &row, 1);
  }
  jpeg_finish_decompress(&codec);
  jpeg_destroy_decompress(&codec);
  return picture;
}

Bytes bytes_on_host(const Tensor& tensor) {
  const Tensor host = tensor.to(Device::cpu());
  std::int64_t count = size_of(host.dtype());
  for (const std::int64_t length : host.shape()) count *= length;
  const auto* first = static_cast<const std::uint8_t*>(host.data());
  return {first, first + count};
}

std::vector<Bytes> computed(std::vector<Image> images) {
  std::vector<Bytes> results;
  for (const Tensor& tensor :
       compute(Batch(std::move(images)), {.device = test_device(), .layout = Layout::ChannelsLast})) {
    results.push_back(bytes_on_host(tensor));
  }
  return results;
}

}  // namespace headrace::testing
