#include "headrace/transforms/policies.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "headrace/transforms/colour.hpp"
#include "support.hpp"

namespace headrace {
namespace {

Image flat_grey(std::uint8_t level) { return testing::Picture{{8, 8}, 1, testing::Bytes(64, level)}.image(); }

std::set<int> first_levels(const transforms::Transform& transform) {
  std::set<int> levels;
  for (const auto& bytes : testing::computed(transform(Batch(std::vector(40, flat_grey(100))), 1).images()))
    levels.insert(bytes.front());
  return levels;
}

TEST(Policies, ContainersGiveEachOfTheirOutcomes) {
  const std::vector members{transforms::random_invert(1), transforms::random_posterize(1, 1)};
  EXPECT_EQ(first_levels(transforms::random_apply(members)), (std::set{100, 128}));
  EXPECT_EQ(first_levels(transforms::random_choice(members)), (std::set{0, 155}));
  EXPECT_EQ(first_levels(transforms::random_choice(members, {1, 0})), (std::set{155}));
  EXPECT_EQ(first_levels(transforms::random_order(members)), (std::set{128, 255}));
}

TEST(Policies, WarpsUseTheFill) {
  const transforms::PolicyOptions options{.fill = {7}};
  EXPECT_TRUE(first_levels(transforms::rand_augment(2, 30, 31, options)).contains(7));
  EXPECT_TRUE(first_levels(transforms::trivial_augment_wide(31, options)).contains(7));
  EXPECT_TRUE(
      first_levels(transforms::auto_augment(transforms::AutoAugmentPolicy::Cifar10, options)).contains(7));
}

TEST(Policies, TheWeightOfAMixIsTheImagesOwnShare) {
  const Batch batch({flat_grey(255), flat_grey(0)});
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const auto pasted = transforms::cut_mix(batch, 1, seed);
    EXPECT_EQ(std::ranges::count(testing::computed(pasted.batch.images()).front(), 255), pasted.weight * 64);
    const auto blended = transforms::mix_up(transforms::to_tensor()(batch, 0), 1, seed);
    const Tensor result = stack(blended.batch, {.device = Device::cpu()});
    EXPECT_EQ(*static_cast<const float*>(result.data()), static_cast<float>(blended.weight));
  }
}

}  // namespace
}  // namespace headrace
