// The host's part of JPEG decoding. Buffers have their exact sizes, so that AddressSanitizer sees any
// overrun.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "codecs/jpeg/header.hpp"
#include "codecs/jpeg/scan.hpp"
#include "each_target.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

TEST(JpegHeader, GivesWhatTheEncoderWasTold) {
  const Bytes file = encode_jpeg(noise_picture({300, 17}), {.across = 4, .down = 1, .restart_interval = 260});
  const auto header = jpeg::read_header(file);
  ASSERT_TRUE(header && header->simple && header->ycc);
  EXPECT_EQ(header->size, (Size{300, 17}));
  EXPECT_EQ(header->component_count, 3);
  EXPECT_EQ(header->restart_interval, 260);
  EXPECT_EQ(header->components[0].across, 4);
  EXPECT_EQ(header->components[0].down, 1);
  EXPECT_EQ(header->components[2].across, 1);
  EXPECT_NE(header->components[0].ac, header->components[1].ac);
  EXPECT_TRUE(jpeg::runs_to_end_of_image(std::span(file).subspan(header->scan)));
}

TEST(JpegHeader, TellsProgressiveFilesApart) {
  const auto header = jpeg::read_header(encode_jpeg(noise_picture({20, 10}), {.progressive = true}));
  ASSERT_TRUE(header);
  EXPECT_FALSE(header->simple);
  EXPECT_TRUE(header->simple_progressive);
  EXPECT_EQ(header->size, (Size{20, 10}));
}

TEST(JpegHeader, NeedsEveryByteBeforeTheScan) {
  const Bytes file = encode_jpeg(noise_picture({20, 10}));
  const std::size_t scan = jpeg::read_header(file).value().scan;
  for (std::size_t length = 0; length <= scan; ++length)
    EXPECT_EQ(jpeg::read_header(Bytes(file.data(), file.data() + length)).has_value(), length == scan)
        << length;
}

TEST(JpegHeader, PointsOnlyIntoADamagedFile) {
  const Bytes good = encode_jpeg(noise_picture({20, 10}), {.restart_interval = 1, .optimised = true});
  const std::size_t scan = jpeg::read_header(good).value().scan;
  std::mt19937 random(2);
  int simple = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    Bytes file(good.data(), good.data() + scan);
    for (int i = 0; i <= trial % 3; ++i) file[random() % scan] = random() >> (trial % 2 == 0 ? 24 : 29);
    const auto header = jpeg::read_header(file);
    if (!header || !header->simple) continue;
    ++simple;
    ASSERT_TRUE(header->size.width > 0 && header->size.height > 0 && header->scan <= scan);
    int blocks = 0;
    for (const jpeg::Component& c : std::span(header->components).first(header->component_count)) {
      ASSERT_TRUE(c.dc + 16 <= scan && c.ac + 16 <= scan && c.quantisation + 65 <= scan);
      ASSERT_TRUE(c.across > 0 && c.down > 0);
      blocks += c.across * c.down;
    }
    ASSERT_LE(blocks, jpeg::kMaxBlocksInMcu);
  }
  EXPECT_GT(simple, 1000);
  EXPECT_LT(simple, 19000);
}

/// Segments of data, and a scan that holds them.
struct StuffedScan {
  std::vector<Bytes> segments;
  Bytes scan;

  /// One byte in `rarity` is 0xFF.
  StuffedScan(std::mt19937& random, std::size_t count, std::size_t longest, unsigned rarity)
      : segments(count) {
    for (std::size_t i = 0; i < count; ++i) {
      segments[i].resize(random() % (longest + 1));
      for (std::uint8_t& byte : segments[i]) {
        byte = random() % rarity == 0 ? 0xFF : random() % 255;
        scan.push_back(byte);
        if (byte == 0xFF) scan.push_back(0);
      }
      scan.insert(scan.end(), random() % 8 == 0 ? 3 : 1, 0xFF);
      scan.push_back(i + 1 == count ? jpeg::kEndOfImage : jpeg::kFirstRestart + i % 8);
    }
  }
};

std::optional<std::vector<Bytes>> unstuffed(const Bytes& scan, std::size_t count) {
  const std::size_t capacity = jpeg::unstuffed_capacity(scan.size(), count);
  const std::unique_ptr<std::uint8_t, void (*)(void*)> out(
      static_cast<std::uint8_t*>(std::aligned_alloc(64, capacity)), std::free);
  std::vector<std::uint32_t> ends(count);
  const auto written = jpeg::unstuff(Bytes(scan), out.get(), ends);
  if (!written) return std::nullopt;
  EXPECT_TRUE(ends.back() <= *written && *written <= capacity);
  std::vector<Bytes> segments;
  std::size_t start = 0;
  for (const std::size_t end : ends) {
    segments.emplace_back(out.get() + start, out.get() + end);
    for (start = end; start % 4 != 0; ++start) EXPECT_EQ(out.get()[start], 0);
  }
  return segments;
}

using Unstuff = EachTarget;
HEADRACE_ON_EACH_TARGET(Unstuff);
// scan.cpp is compiled for one instruction set more than that list has. 0 chooses the best.
INSTANTIATE_TEST_SUITE_P(Best, Unstuff, ::testing::Values(0));

TEST_P(Unstuff, GivesBackWhatWasStuffed) {
  std::mt19937 random(3);
  for (const unsigned rarity : {1, 2, 40, 100000}) {
    for (const std::size_t longest : {1, 5, 130, 5000}) {
      for (std::size_t count = 1; count < 20; ++count) {
        const StuffedScan made(random, count, longest, rarity);
        ASSERT_TRUE(unstuffed(made.scan, count) == made.segments) << rarity << " " << longest << " " << count;
        ASSERT_TRUE(jpeg::runs_to_end_of_image(made.scan));
      }
    }
  }
}

TEST_P(Unstuff, SurveysOnlyWhatItTakesAsOneSegment) {
  std::mt19937 random(5);
  for (const unsigned rarity : {1, 2, 40}) {
    const StuffedScan made(random, 1, 700, rarity);
    const Survey survey = jpeg::survey_scan(made.scan);
    EXPECT_EQ(survey.bytes - survey.stuffed, made.segments[0].size());
    EXPECT_EQ(survey.stuffed, std::ranges::count(made.segments[0], 0xFF));
    for (std::size_t at = 1; at + 2 < made.scan.size(); ++at) {
      ASSERT_EQ(jpeg::survey_scan(Bytes(made.scan.data(), made.scan.data() + at)).bytes, 0) << at;
      for (const std::uint8_t marker : {0x00, 0xD0, 0xD9}) {
        Bytes stray = made.scan;
        stray.insert(stray.begin() + static_cast<std::ptrdiff_t>(at), {0xFF, marker});
        const auto segments = unstuffed(stray, 1);
        const Survey found = jpeg::survey_scan(stray);
        ASSERT_EQ(found.bytes - found.stuffed, segments ? segments->front().size() : 0) << at;
      }
    }
  }
}

TEST_P(Unstuff, RefusesAnIrregularScan) {
  std::mt19937 random(4);
  const Bytes scan = StuffedScan(random, 3, 400, 20).scan;
  EXPECT_FALSE(unstuffed(scan, 2));
  EXPECT_FALSE(unstuffed(scan, 4));
  for (std::size_t length = 0; length < scan.size(); ++length) {
    const Bytes cut(scan.data(), scan.data() + length);
    ASSERT_FALSE(unstuffed(cut, 3)) << length;
    ASSERT_FALSE(jpeg::runs_to_end_of_image(cut)) << length;
  }
  for (std::size_t at = 0; at + 2 < scan.size(); ++at) {
    for (const std::uint8_t marker : {0xC4, 0xD5}) {
      Bytes stray = scan;
      stray.insert(stray.begin() + static_cast<std::ptrdiff_t>(at), {0xFF, marker});
      ASSERT_FALSE(unstuffed(stray, 3)) << at;
    }
  }
}

}  // namespace
}  // namespace headrace::testing
