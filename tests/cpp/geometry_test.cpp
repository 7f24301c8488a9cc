#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "headrace/stack.hpp"
#include "headrace/transforms.hpp"

namespace headrace {
namespace {

using GreyRows = std::vector<std::uint8_t>;

Image two_by_two() {
  GreyRows pixels{1, 2, 3, 4};
  return Image::from_pixels(Tensor::wrap(pixels.data(), {2, 2}, {}, DType::UInt8, Device::cpu()));
}

GreyRows rows_after(const transforms::Transform& transform) {
  const Image result = transform(two_by_two(), 0);
  const Tensor tensor = stack(Batch({result}), {.device = Device::cpu()});
  const auto* first = static_cast<const std::uint8_t*>(tensor.data());
  return {first, first + std::ptrdiff_t{result.size().width} * result.size().height};
}

TEST(Geometry, PadsWithTheFillOrTheEdge) {
  using transforms::PaddingMode;
  EXPECT_EQ(rows_after(transforms::pad({1, 0, 0, -1}, PaddingMode::Constant, {9})), (GreyRows{9, 1, 2}));
  EXPECT_EQ(rows_after(transforms::pad({0, -1, 1, 0}, PaddingMode::Edge)), (GreyRows{3, 4, 4}));
}

TEST(Geometry, RotationIsAnticlockwiseAndAffineClockwise) {
  EXPECT_EQ(rows_after(transforms::random_rotation({90, 90})), (GreyRows{2, 4, 1, 3}));
  EXPECT_EQ(rows_after(transforms::random_affine({.degrees = {90, 90}})), (GreyRows{3, 1, 4, 2}));
  EXPECT_EQ(rows_after(transforms::random_perspective({.distortion = 0, .probability = 1})),
            (GreyRows{1, 2, 3, 4}));
}

TEST(Geometry, DrawsSizes) {
  const Image image = two_by_two();
  EXPECT_EQ(transforms::random_resize(5, 6)(image, 0).size(), (Size{5, 5}));
  EXPECT_EQ(transforms::random_shortest_size({9}, 7)(image, 0).size(), (Size{7, 7}));
  EXPECT_EQ(transforms::scale_jitter({8, 20}, {0.5, 0.5})(image, 0).size(), (Size{4, 4}));
  EXPECT_EQ(transforms::random_zoom_out({{3, 3}, 1})(image, 0).size(), (Size{6, 6}));
  EXPECT_THROW(transforms::random_resize(5, 5), std::invalid_argument);
}

}  // namespace
}  // namespace headrace
