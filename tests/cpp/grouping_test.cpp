#include "runtime/grouping.hpp"

#include <gtest/gtest.h>

#include "backend/cpu/cpu.hpp"
#include "graph/record_colour.hpp"
#include "graph/record_composite.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

class Groups : public ::testing::Test {
 protected:
  Groups() {
    for (int i = 0; i < 8; ++i) files_.push_back(Image::from_bytes(encode_jpeg(noise_picture({8, 8}))));
  }

  Image mosaic(std::initializer_list<int> tiles) const {
    Image image = canvas_;
    for (const int tile : tiles) image = paste_at(image, files_[tile], tile, 0);
    return look_up(image, table_);
  }

  /// The images' numbers, with a bar after each group.
  std::string grouped(const std::vector<Image>& images, std::size_t most_outputs = 99,
                      std::size_t most_sources = 99) {
    std::vector<Output> outputs;
    outputs.reserve(images.size());
    for (const Image& image : images)
      outputs.push_back({&node_of(image), {}, {}, 0, static_cast<int>(outputs.size())});
    const Grouping grouping(outputs, cpu::backend(), {most_outputs, most_sources, 0, 0});
    sources_ = grouping.sources.size();
    std::string text;
    for (const Grouping::Group& group : grouping.groups) {
      for (const Output& output : group.outputs) text += std::to_string(output.result);
      text += '|';
    }
    return text;
  }

  Image canvas_ = constant({32, 32}, {}, Mode::RGB, DType::UInt8);
  Image table_ = noise_picture(kLevelsSize).image();
  std::vector<Image> files_;
  std::size_t sources_ = 0;
};

TEST_F(Groups, ATableOrAConstantTiesNothingTogether) {
  EXPECT_EQ(grouped({mosaic({0, 1}), mosaic({2, 3}), mosaic({}), files_[4]}), "0|1|2|3|");
  EXPECT_EQ(sources_, 5U);
}

TEST_F(Groups, ALaterImageJoinsTheGroupsOfAllItsFiles) {
  EXPECT_EQ(grouped({mosaic({0, 1}), files_[7], mosaic({2, 3}), files_[4], mosaic({4, 1, 3}), files_[7]}),
            "0234|15|");
  EXPECT_EQ(sources_, 6U);
}

TEST_F(Groups, AreCutAtTheLimits) {
  const std::vector chain{mosaic({0, 1}), mosaic({1, 2}), mosaic({2, 0}), mosaic({2, 3}), mosaic({3, 4})};
  EXPECT_EQ(grouped(chain, 2), "01|23|4|");
  EXPECT_EQ(grouped(chain, 99, 3), "012|34|");
}

}  // namespace
}  // namespace headrace::testing
