#include "core/arena.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "core/random.hpp"

namespace headrace::testing {
namespace {

class SharedArena : public ::testing::Test {
 protected:
  std::size_t file_bytes() const {
    struct stat status {};
    fstat(descriptor_, &status);
    return static_cast<std::size_t>(status.st_size);
  }

  // Keeps a few blocks of random sizes, each filled with a number of its own, and replaces them at random.
  void churn(std::uint64_t key) {
    Random random(key);
    std::vector<std::pair<Arena::Block, std::vector<std::uint8_t>>> kept(20);
    for (int turn = 0; turn < 2000; ++turn) {
      auto& [block, bytes] = kept[random.bits() % kept.size()];
      ASSERT_TRUE(std::equal(bytes.begin(), bytes.end(), block.get()));
      bytes.assign(random.bits() % 10000, static_cast<std::uint8_t>(random.bits()));
      block = arena_->allocate_lasting(bytes.size());
      std::ranges::copy(bytes, block.get());
    }
  }

  int descriptor_ = memfd_create("arena", 0);
  std::shared_ptr<Arena> arena_ = std::make_shared<Arena>(descriptor_, 0, std::size_t{4} << 30);
};

TEST_F(SharedArena, BlocksNeverOverlapAndJoinUpAgainWhenFreed) {
  std::thread other([&] { churn(1); });
  churn(2);
  other.join();
  const std::size_t size = file_bytes();
  EXPECT_EQ(size, std::size_t{2} << 20);
  EXPECT_EQ(arena_->allocate(size).get(), arena_->memory().data());
  EXPECT_EQ(file_bytes(), size);
}

TEST_F(SharedArena, RefusesWhatIsPastItsLimits) {
  EXPECT_EQ(arena_->allocate(arena_->memory().size() + 1), nullptr);
  EXPECT_EQ(arena_->allocate_lasting((std::size_t{1} << 30) + 1), nullptr);
  EXPECT_EQ(file_bytes(), 0U);
}

}  // namespace
}  // namespace headrace::testing
