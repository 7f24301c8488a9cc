// These run on $HEADRACE_TEST_DEVICE. Their suites' names start with Backend.
#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <string>
#include <thread>

#include "graph/record_torch.hpp"
#include "headrace/settings.hpp"
#include "ops/pillow/resize.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

/// Images that are computed in one batch, and what each must give.
class Cases {
 public:
  void add(Image image, Picture expected, std::string name) {
    images_.push_back(std::move(image));
    expected_.push_back(std::move(expected.bytes));
    names_.push_back(std::move(name));
  }

  void add_whole(const Bytes& file, std::string name) {
    add(Image::from_bytes(file), decode_jpeg(file), std::move(name));
  }

  void check() const {
    const std::vector<Bytes> results = computed(images_);
    ASSERT_EQ(results.size(), expected_.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto differs = std::ranges::mismatch(results[i], expected_[i]).in1;
      EXPECT_TRUE(results[i] == expected_[i]) << names_[i] << " differs at " << differs - results[i].begin();
    }
  }

 private:
  std::vector<Image> images_;
  std::vector<Bytes> expected_;
  std::vector<std::string> names_;
};

struct Sampling {
  const char* name;
  int channels, across, down;
};

class BackendJpeg : public ::testing::TestWithParam<Sampling> {
 protected:
  static Bytes file_of(Size size, JpegOptions options = {}) {
    options.across = GetParam().across;
    options.down = GetParam().down;
    return encode_jpeg(noise_picture(size, GetParam().channels, size.width), options);
  }

  Cases cases_;
};

INSTANTIATE_TEST_SUITE_P(, BackendJpeg,
                         ::testing::Values(Sampling{"Grey", 1, 1, 1}, Sampling{"GreyWithFactors", 1, 2, 2},
                                           Sampling{"444", 3, 1, 1}, Sampling{"422", 3, 2, 1},
                                           Sampling{"420", 3, 2, 2}, Sampling{"440", 3, 1, 2},
                                           Sampling{"411", 3, 4, 1}, Sampling{"410", 3, 4, 2}),
                         [](const auto& each) { return each.param.name; });

TEST_P(BackendJpeg, DecodesSizesAroundTheEdgesOfBlocks) {
  for (const int width : {1, 2, 3, 4, 5, 8, 9, 16, 17, 33}) {
    for (const int height : {1, 2, 3, 16, 17})
      cases_.add_whole(file_of({width, height}), fmt::format("{}x{}", width, height));
  }
  cases_.check();
}

TEST_P(BackendJpeg, DecodesAnyTablesAndRestarts) {
  for (const int quality : {5, 100}) {
    for (const int interval : {0, 1, 7}) {
      for (const bool optimised : {false, true}) {
        cases_.add_whole(
            file_of({131, 77}, {.quality = quality, .restart_interval = interval, .optimised = optimised}),
            fmt::format("quality {}, restarts {}, optimised {}", quality, interval, optimised));
      }
    }
  }
  cases_.add_whole(file_of({131, 77}, {.progressive = true}), "progressive");
  cases_.check();
}

TEST_P(BackendJpeg, CropsAsAFullDecodeWould) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (const JpegOptions& options : {JpegOptions{}, {.restart_interval = 3}, {.progressive = true}}) {
    const Bytes file = file_of({99, 70}, options);
    const Picture full = decode_jpeg(file);
    std::vector<Rect> rects{{0, 0, 1, 1}, {98, 69, 1, 1}, {32, 16, 32, 16}, {31, 15, 2, 2}};
    while (rects.size() < 12) {
      const int x = below(99);
      const int y = below(70);
      rects.push_back({x, y, 1 + below(99 - x), 1 + below(70 - y)});
    }
    for (const Rect r : rects) {
      cases_.add(
          Image::from_bytes(file).crop(r), full.cropped(r),
          fmt::format("{}x{}+{}+{}, restarts {}", r.width, r.height, r.x, r.y, options.restart_interval));
    }
  }
  cases_.check();
}

TEST(BackendScans, DecodesLongAndFlatOnes) {
  Cases cases;
  cases.add_whole(encode_jpeg(noise_picture({640, 480}), {.quality = 98}), "long");
  const Picture flat{{800, 600}, 3, Bytes(800 * 600 * 3, 200)};
  cases.add_whole(encode_jpeg(flat), "flat");
  cases.add_whole(encode_jpeg(flat, {.optimised = true}), "flat with codes of one bit");
  cases.check();
}

TEST(BackendScans, DecodesThoseThatNeverResynchronise) {
  std::mt19937 random(5);
  Picture checks{{256, 256}, 3, {}};
  Picture noise{{160, 128}, 3, {}};
  for (int i = 0; i < 256 * 256; ++i) checks.bytes.insert(checks.bytes.end(), 3, (i + i / 256) % 2 * 255);
  for (int i = 0; i < 160 * 128 * 3; ++i) noise.bytes.push_back(random() % 256);
  Cases cases;
  for (const int interval : {0, 100}) {
    cases.add_whole(encode_jpeg(checks, {.quality = 90, .restart_interval = interval}), "checks");
    cases.add_whole(encode_jpeg(noise_picture({40, 30})), "between them");
  }
  // With ten blocks in an MCU, there are more starts than a span's map holds.
  cases.add_whole(encode_jpeg(noise, {.across = 4, .quality = 100, .optimised = true}), "noise");
  cases.check();
}

TEST(BackendScans, ACutFileFailsAlone) {
  const Bytes good = encode_jpeg(noise_picture({64, 48}));
  const Bytes cut(good.begin(), good.end() - 200);
  const Batch batch(
      {Image::from_bytes(good), Image::from_bytes(cut, nullptr, "cut.jpg"), Image::from_bytes(good)});
  EXPECT_THROW(stack(batch, {.device = test_device()}), DecodeError);

  const Tensor tensor =
      stack(batch, {.device = test_device(), .layout = Layout::ChannelsLast, .on_error = OnError::Zeros});
  ASSERT_EQ(tensor.failures().size(), 1U);
  EXPECT_EQ(tensor.failures()[0].index(), 1);
  EXPECT_EQ(tensor.failures()[0].source(), "cut.jpg");
  const Bytes one = decode_jpeg(good).bytes;
  Bytes expected = one;
  expected.resize(2 * one.size());
  expected.insert(expected.end(), one.begin(), one.end());
  EXPECT_TRUE(bytes_on_host(tensor) == expected);
}

TEST(BackendBatches, RunInPartsWhereScratchIsShort) {
  const std::int64_t before = get(Setting::ScratchBytes);
  set(Setting::ScratchBytes, 1 << 20);
  Cases cases;
  for (unsigned i = 0; i < 12; ++i)
    cases.add_whole(encode_jpeg(noise_picture({200, 160}, 3, i)), std::to_string(i));
  cases.check();
  set(Setting::ScratchBytes, before);
}

// Scans are copied while such a batch is planned.
TEST(BackendBatches, MayHoldEveryKindOfSourceInAnyPart) {
  const std::int64_t before = get(Setting::ScratchBytes);
  Cases cases;
  for (unsigned i = 0; i < 110; ++i) {
    const Picture picture = noise_picture({64, 48}, 3, i);
    Bytes file = encode_jpeg(picture, {.progressive = i % 5 == 1});
    if (i % 5 == 2)
      file.insert(file.end() - 2, {0xFF, 0xD3});  // Only the copy shows that this is for the host.
    cases.add(i % 5 == 3 ? picture.image() : Image::from_bytes(file),
              i % 5 == 3 ? picture : decode_jpeg(file), std::to_string(i));
  }
  for (const std::int64_t limit : {before, std::int64_t{1} << 20}) {
    set(Setting::ScratchBytes, limit);
    cases.check();
  }
  set(Setting::ScratchBytes, before);
}

TEST(BackendBatches, ComeFromSeveralThreads) {
  std::vector<std::jthread> threads(4);
  for (unsigned i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([i] {
      Cases cases;
      cases.add_whole(encode_jpeg(noise_picture({50, 40}, 3, i)), std::to_string(i));
      for (int repeat = 0; repeat < 5; ++repeat) cases.check();
    });
  }
}

View view_of_picture(Picture& picture) {
  return {address_of(picture.bytes.data()),
          picture.channels,
          picture.size.width * picture.channels,
          1,
          DType::UInt8,
          static_cast<std::int16_t>(picture.channels)};
}

/// One pass of a resize, a pixel at a time.
Picture resampled(Picture in, Resampling filter, bool vertical, int length) {
  const int in_length = vertical ? in.size.height : in.size.width;
  if (length == in_length) return in;
  const double scale = static_cast<double>(in_length) / length;
  const Axis axis{filter, in_length, 0, scale, std::max(scale, 1.0)};
  std::vector<Span> spans(length);
  std::vector<std::int32_t> weights(spans.size() * axis.max_taps());
  const Taps taps{spans.data(), weights.data(), axis.max_taps(), 1};
  fill_taps(axis, {0, length}, false, taps, 0, 1);

  Picture out{vertical ? Size{in.size.width, length} : Size{length, in.size.height}, in.channels, {}};
  out.bytes.resize(out.size.width * out.size.height * out.channels);
  for (int y = 0; y < out.size.height; ++y) {
    for (int x = 0; x < out.size.width; ++x) {
      write({view_of_picture(out)}, x, y,
            resample_pixel(view_of_picture(in), DType::UInt8, vertical, taps, vertical ? y : x, x, y));
    }
  }
  return out;
}

TEST(BackendResize, EqualsThePerPixelFunctions) {
  Cases cases;
  for (const int channels : {1, 3}) {
    const Bytes file = encode_jpeg(noise_picture({83, 61}, channels));
    const Rect rect{5, 3, 70, 55};
    const Picture source = decode_jpeg(file).cropped(rect);
    for (int number = 0; number < 6; ++number) {
      const auto filter = static_cast<Resampling>(number);
      for (const Size size : {Size{1, 1}, {9, 55}, {70, 13}, {33, 27}, {129, 67}}) {
        const Picture expected =
            resampled(resampled(source, filter, false, size.width), filter, true, size.height);
        const std::string name =
            fmt::format("filter {}, {}x{}x{}", number, size.width, size.height, channels);
        cases.add(Image::from_bytes(file).crop(rect).resize(size, filter), expected, name);
        const Rect part{size.width / 3, size.height / 2, (size.width + 1) / 2, (size.height + 2) / 3};
        cases.add(source.image().resize(size, filter).crop(part), expected.cropped(part), name + ", cropped");
      }
    }
  }
  cases.check();
}

TEST(BackendStore, NormalisesIntoEachTypeAndLayout) {
  constexpr std::array kMean{0.485F, 0.456F, 0.406F};
  constexpr std::array kDeviation{0.229F, 0.224F, 0.225F};
  constexpr int kWidth = 37;
  constexpr int kHeight = 21;
  const Bytes file = encode_jpeg(noise_picture({kWidth, kHeight}));
  const Bytes pixels = decode_jpeg(file).bytes;
  const Image flipped = Image::from_bytes(file).transpose(Transpose::FlipLeftRight);
  const Batch batch({normalize(multiply(cast(flipped, DType::Float32), 1 / 255.F), kMean, kDeviation)});
  for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16}) {
    for (const Layout layout : {Layout::ChannelsFirst, Layout::ChannelsLast}) {
      Bytes expected(pixels.size() * size_of(dtype));
      for (std::size_t i = 0; i < pixels.size(); ++i) {
        const std::size_t c = i % 3;
        const std::size_t place = i / 3 / kWidth * kWidth + (kWidth - 1 - i / 3 % kWidth);
        const std::size_t element =
            layout == Layout::ChannelsLast ? place * 3 + c : c * kWidth * kHeight + place;
        const std::uint32_t bits = element_bits(dtype, (pixels[i] * (1 / 255.F) - kMean[c]) / kDeviation[c]);
        std::memcpy(&expected[element * size_of(dtype)], &bits, size_of(dtype));
      }
      const Tensor tensor = stack(batch, {.device = test_device(), .dtype = dtype, .layout = layout});
      EXPECT_EQ(tensor.device(), test_device());
      EXPECT_TRUE(bytes_on_host(tensor) == expected)
          << name_of(dtype) << ", layout " << static_cast<int>(layout);
    }
  }
}

TEST(BackendStore, PadsAtTheRightAndBottom) {
  const Batch batch({Picture{{2, 1}, 1, {1, 2}}.image(), Picture{{1, 2}, 1, {3, 4}}.image()});
  EXPECT_EQ(bytes_on_host(stack(batch, {.device = test_device(), .pad = 9})),
            (Bytes{1, 2, 9, 9, 3, 9, 4, 9}));
}

}  // namespace
}  // namespace headrace::testing
