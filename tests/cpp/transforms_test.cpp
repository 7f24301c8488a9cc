#include "headrace/transforms.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <set>
#include <stdexcept>
#include <vector>

#include "core/random.hpp"
#include "headrace/stack.hpp"

namespace headrace {
namespace {

namespace tr = transforms;

/// A grey image whose pixels count up in row-major order.
Image ramp(int width, int height) {
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(width) * height);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<std::uint8_t>(i);
  return Image::from_pixels(Tensor::wrap(pixels.data(), {height, width}, {}, DType::UInt8, Device::cpu()));
}

TEST(Random, GivesSplitMix64sPublishedNumbers) {
  Random random(1234567);
  EXPECT_EQ(random.bits(), 6457827717110365317U);
  EXPECT_EQ(random.bits(), 3203168211198807973U);
  EXPECT_EQ(random.bits(), 9817491932198370423U);
}

TEST(Random, IntegersReachBothEndsAndNoFurther) {
  Random random(0);
  std::set<int> seen;
  for (int i = 0; i < 200; ++i) seen.insert(random.integer(-2, 2));
  EXPECT_EQ(seen, (std::set{-2, -1, 0, 1, 2}));
}

TEST(Transforms, ResizesKeepTheShape) {
  const Image image = ramp(50, 20);
  EXPECT_EQ(tr::resize_shorter_edge(10)(image, 0).size(), (Size{25, 10}));
  EXPECT_EQ(tr::resize_shorter_edge(10, 15)(image, 0).size(), (Size{15, 6}));
  EXPECT_EQ(tr::resize_longer_edge(100)(image, 0).size(), (Size{100, 40}));
}

TEST(Transforms, ARecipeGivesTheRightPixels) {
  const auto recipe = tr::compose({tr::center_crop({2, 1}), tr::random_horizontal_flip(1), tr::to_tensor(),
                                   tr::normalize({0.5F}, {0.25F})});
  const Tensor result = stack(recipe(Batch({ramp(4, 3)}), 0), {.device = Device::cpu()});
  ASSERT_EQ(result.shape(), (Shape{1, 1, 1, 2}));
  const auto* values = static_cast<const float*>(result.data());
  EXPECT_EQ(values[0], (6 / 255.0F - 0.5F) / 0.25F);
  EXPECT_EQ(values[1], (5 / 255.0F - 0.5F) / 0.25F);
}

TEST(Transforms, ADrawDependsOnTheSeedAndTheSamplesIndex) {
  const Image image = ramp(300, 300);
  const auto crop = tr::random_resized_crop({8, 8});
  const Batch clips = crop(Batch(std::vector(6, image), {3, 2}), 7);
  const auto& frames = clips.images();
  EXPECT_EQ(clips.shape(), (Shape{3, 2}));
  EXPECT_EQ(frames[0].matrix(), frames[1].matrix());
  EXPECT_NE(frames[0].matrix(), frames[2].matrix());
  EXPECT_EQ(crop(image, 7).matrix(), frames[0].matrix());
  EXPECT_NE(crop(image, 8).matrix(), frames[0].matrix());
  EXPECT_EQ(crop(Batch({image}), 7, 2).images()[0].matrix(), frames[4].matrix());
}

TEST(Transforms, BadArgumentsAreRefused) {
  EXPECT_THROW(tr::resize({0, 4}), std::invalid_argument);
  EXPECT_THROW(tr::random_vertical_flip(2), std::invalid_argument);
  EXPECT_THROW(tr::normalize({0}, {0}), std::invalid_argument);
  EXPECT_THROW((void)tr::random_crop({9, 9})(ramp(8, 8), 0), std::invalid_argument);
  EXPECT_THROW((void)tr::normalize({0}, {1})(ramp(8, 8), 0), std::invalid_argument);
}

}  // namespace
}  // namespace headrace
