// The CPU's vector code, on every instruction set that this processor has.
#include "backend/cpu/filter_rows.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "each_target.hpp"

namespace headrace::cpu {
namespace {

using Words = std::vector<std::uint32_t>;

// Half of the bytes are 0 or 255, so that sharp filters overshoot at both ends.
Words harsh_words(Size size) {
  std::mt19937 random(size.width);
  Words words(static_cast<std::size_t>(size.width) * size.height);
  for (std::uint32_t& word : words) word = random() % 2 == 0 ? random() : (random() & 0x01010101) * 255;
  return words;
}

WordRows rows_of(Words& words, int width) { return {address_of(words.data()), std::int64_t{4} * width}; }

using Filters = testing::EachTarget;

void check_filter(Resampling filter, int channels, Size size) {
  constexpr int kInRows = 23;
  Words in = harsh_words({size.width, kInRows});
  const double scale = static_cast<double>(kInRows) / size.height;
  const Axis axis{filter, kInRows, 0, scale, std::max(scale, 1.0)};
  std::vector<Span> spans(size.height);
  std::vector<std::int32_t> weights(spans.size() * axis.max_taps());
  const Taps taps{spans.data(), weights.data(), axis.max_taps(), 1};
  fill_taps(axis, {0, size.height}, false, taps, 0, 1);

  Words out(spans.size() * size.width);
  filter_rows(rows_of(in, size.width), taps, channels, size, rows_of(out, size.width));
  const View view{.origin = address_of(in.data()), .step_x = 4, .step_y = size.width * 4L, .packed_u8 = true};
  const std::uint32_t used = ~0U >> (32 - 8 * channels);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      ASSERT_EQ(out[y * size.width + x] & used,
                resample_pixel(view, DType::UInt8, true, taps, y, x, y).bytes & used)
          << "filter " << static_cast<int>(filter) << ", " << channels << " channels, width " << size.width;
    }
  }
}

TEST_P(Filters, FiltersAsThePerPixelFunctionDoes) {
  for (int filter = 0; filter < 6; ++filter) {
    for (int channels = 1; channels <= kMaxChannels; ++channels) {
      for (const Size size : {Size{1, 9}, {3, 1}, {7, 30}, {15, 5}, {16, 22}, {17, 7}, {45, 31}})
        check_filter(static_cast<Resampling>(filter), channels, size);
    }
  }
}

TEST_P(Filters, Transposes) {
  for (const Size size : {Size{1, 1}, {3, 9}, {9, 3}, {4, 4}, {18, 16}, {16, 7}}) {
    Words in = harsh_words(size);
    Words out(in.size());
    transpose(rows_of(in, size.width), size, rows_of(out, size.height));
    for (std::size_t i = 0; i < in.size(); ++i)
      ASSERT_EQ(out[i % size.width * size.height + i / size.width], in[i]);
  }
}

HEADRACE_ON_EACH_TARGET(Filters);

}  // namespace
}  // namespace headrace::cpu
