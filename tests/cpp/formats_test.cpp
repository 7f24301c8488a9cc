#include <gtest/gtest.h>
#include <png.h>
#include <webp/encode.h>

#include <algorithm>
#include <random>

#include "headrace/errors.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

constexpr Size kFileSize{23, 17};
constexpr Rect kFilePart{5, 3, 11, 9};

Bytes encode_png(const Picture& picture, png_uint_32 format, const Picture* palette = nullptr) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = picture.size.width;
  image.height = picture.size.height;
  image.format = format;
  image.colormap_entries = palette != nullptr ? palette->size.width : 0;
  Bytes file(1 << 16);
  png_alloc_size_t size = file.size();
  EXPECT_TRUE(png_image_write_to_memory(&image, file.data(), &size, 0, picture.bytes.data(), 0,
                                        palette != nullptr ? palette->bytes.data() : nullptr));
  file.resize(size);
  return file;
}

Bytes encode_webp(const Picture& picture) {
  std::uint8_t* data = nullptr;
  const std::size_t size = WebPEncodeLosslessRGB(picture.bytes.data(), picture.size.width,
                                                 picture.size.height, 3 * picture.size.width, &data);
  Bytes file(data, data + size);
  WebPFree(data);
  return file;
}

TEST(Formats, LosslessFilesGiveBackTheirPixels) {
  const auto expect_pixels = [](const Bytes& file, const Picture& picture) {
    const Image image = Image::from_bytes(file);
    EXPECT_EQ(computed({image})[0], picture.bytes);
    EXPECT_EQ(computed({image.crop(kFilePart)})[0], picture.cropped(kFilePart).bytes);
  };
  int channels = 0;
  for (const png_uint_32 format : {0U, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA}) {
    const Picture picture = noise_picture(kFileSize, ++channels);
    expect_pixels(encode_png(picture, format), picture);
  }
  expect_pixels(encode_webp(noise_picture(kFileSize)), noise_picture(kFileSize));
}

TEST(Formats, ConvertLooksThePaletteUp) {
  const Picture indices = noise_picture(kFileSize, 1);
  const Picture palette = noise_picture({256, 1}, 4, 1);
  const Image image = Image::from_bytes(encode_png(indices, PNG_FORMAT_RGBA_COLORMAP, &palette));
  EXPECT_EQ(image.mode(), Mode::P);
  Bytes colours;
  for (const std::size_t index : indices.bytes)
    std::copy_n(&palette.bytes[4 * index], 4, std::back_inserter(colours));
  EXPECT_EQ(computed({image, image.convert(Mode::RGBA)}), (std::vector{indices.bytes, colours}));
}

TEST(Formats, DamagedFilesSpareTheirNeighbours) {
  const Picture picture = noise_picture(kFileSize);
  std::mt19937 random(1);
  for (const Bytes& good : {encode_png(picture, PNG_FORMAT_RGB), encode_webp(picture)}) {
    EXPECT_THROW(Image::from_bytes(std::span(good).first(good.size() - 20)), DecodeError);
    for (int trial = 0; trial < 100; ++trial) {
      Bytes file = good;
      file[30 + random() % (file.size() - 30)] ^= 1 << (trial % 8);
      try {
        const Batch batch({Image::from_bytes(file), Image::from_bytes(good)});
        ComputeOptions options;
        options.device = test_device();
        options.layout = Layout::ChannelsLast;
        options.on_error = OnError::Zeros;
        EXPECT_EQ(bytes_on_host(compute(batch, options)[1]), picture.bytes);
      } catch (const DecodeError& error) {
        EXPECT_EQ(error.index(), -1);  // refused when it was opened
      }
    }
  }
}

}  // namespace
}  // namespace headrace::testing
