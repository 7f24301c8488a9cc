// The host's own JPEG decoder against libjpeg, on every instruction set that this processor has.
#include "codecs/jpeg/baseline.hpp"

#include <random>

#include "codecs/jpeg/libjpeg.hpp"
#include "core/rect.hpp"
#include "each_target.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

using Baseline = EachTarget;

// Whether the decoder took the file. If so, it must have given libjpeg's pixels.
bool decodes(const Bytes& file, const jpeg::Header& header, Rect region) {
  std::vector<std::uint32_t> ours(area(region));
  std::vector<std::uint32_t> theirs(ours.size());
  const auto view = [&](std::vector<std::uint32_t>& words) {
    const std::int64_t pitch = 4L * region.width;
    return View{.origin = address_of(words.data()) - region.y * pitch - 4L * region.x,
                .step_x = 4,
                .step_y = pitch,
                .packed_u8 = true};
  };
  if (!jpeg::decode_baseline(file, header, region, view(ours))) return false;
  jpeg::decode_with_libjpeg(file, header, region, view(theirs));
  for (std::uint32_t& word : theirs) word &= 0xFFFFFF;
  EXPECT_TRUE(ours == theirs) << region.width << "x" << region.height << " at " << region.x << ", "
                              << region.y;
  return true;
}

bool decodes(const Bytes& file) {
  const jpeg::Header header = jpeg::read_header(file).value();
  return decodes(file, header, whole(header.size));
}

Rect any_region(Size size, std::mt19937& random) {
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  const int x = below(size.width);
  const int y = below(size.height);
  return {x, y, 1 + below(size.width - x), 1 + below(size.height - y)};
}

std::vector<Bytes> ordinary_files(Size size) {
  std::vector<Bytes> files;
  for (const int quality : {5, 85, 100}) {
    const bool optimised = quality == 100;
    const Picture picture = noise_picture(size, 3, quality);
    files.push_back(encode_jpeg(picture, {1, 1, quality, 0, optimised}));
    files.push_back(encode_jpeg(picture, {2, 1, quality, 3, !optimised}));
    files.push_back(encode_jpeg(picture, {2, 2, quality, optimised ? 1 : 0}));
    files.push_back(encode_jpeg(noise_picture(size, 1), {2, 2, quality, optimised ? 0 : 7}));
  }
  return files;
}

TEST_P(Baseline, GivesLibjpegsPixelsInAnyRegion) {
  std::mt19937 random(5);
  for (const Size size : {Size{5, 1}, {16, 16}, {17, 33}, {150, 50}}) {
    for (const Bytes& file : ordinary_files(size)) {
      ASSERT_TRUE(decodes(file));
      for (int i = 0; i < 8; ++i)
        ASSERT_TRUE(decodes(file, jpeg::read_header(file).value(), any_region(size, random)));
    }
  }
}

TEST_P(Baseline, GivesLibjpegsPixelsOrNothingForADamagedFile) {
  constexpr int kTrials = 600;
  const std::vector<Bytes> files = ordinary_files({43, 35});
  std::mt19937 random(GetParam());
  int taken = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Bytes file = files[random() % files.size()];
    for (int i = 0; i <= trial % 3; ++i)
      file[random() % file.size()] = random() >> (trial % 2 == 0 ? 24 : 28);
    const auto header = jpeg::read_header(file);
    if (!header || area(whole(header->size)) > 10000) continue;
    taken += decodes(file, *header, any_region(header->size, random)) ? 1 : 0;
  }
  EXPECT_GT(taken, kTrials / 4);
  EXPECT_LT(taken, kTrials * 9 / 10);
}

TEST_P(Baseline, LeavesTheRestToLibjpeg) {
  const Picture picture = noise_picture({64, 64});
  EXPECT_FALSE(decodes(encode_jpeg(picture, {.progressive = true})));
  EXPECT_FALSE(decodes(encode_jpeg(picture, {.across = 4, .down = 1})));

  const Bytes good = encode_jpeg(picture, {.quality = 100});
  Bytes short_of_data = good;
  short_of_data.erase(short_of_data.end() - 200, short_of_data.end() - 2);
  EXPECT_FALSE(decodes(short_of_data));
  Bytes overflowing = good;
  overflowing[jpeg::read_header(good).value().components[0].quantisation + 1] = 255;
  EXPECT_FALSE(decodes(overflowing));
}

HEADRACE_ON_EACH_TARGET(Baseline);

}  // namespace
}  // namespace headrace::testing
