#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <thread>

#include "core/dtype.hpp"
#include "core/thread_pool.hpp"
#include "headrace/settings.hpp"

namespace headrace::testing {
namespace {

class ThreadPool : public ::testing::Test {
 protected:
  void SetUp() override { set(Setting::Threads, 4); }
  void TearDown() override { set(Setting::Threads, before_); }

  static bool visits_each_once(std::size_t count, std::size_t grain = 1) {
    std::vector<std::atomic<int>> visits(count);
    parallel_for(
        count, [&](std::size_t i) { ++visits.at(i); }, grain);
    return std::ranges::all_of(visits, [](const auto& n) { return n == 1; });
  }

  /// Whether two bodies ever run at once, which each waits for.
  static bool has_helpers() {
    std::atomic<int> arrived = 0;
    std::atomic<bool> alone = false;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    parallel_for(2, [&](std::size_t) {
      for (++arrived; arrived < 2 && !alone; std::this_thread::yield())
        alone = std::chrono::steady_clock::now() > deadline;
    });
    return !alone;
  }

 private:
  std::int64_t before_ = get(Setting::Threads);
};

TEST_F(ThreadPool, VisitsEachIndexOnce) {
  for (const std::size_t count : {0, 1, 2, 7, 1000}) {
    for (const std::size_t grain : {1, 3, 2000}) EXPECT_TRUE(visits_each_once(count, grain)) << count;
  }
  EXPECT_TRUE(has_helpers());
}

TEST_F(ThreadPool, KeepsToOneThreadWhenToldTo) {
  set(Setting::Threads, 1);
  const auto caller = std::this_thread::get_id();
  parallel_for(100, [&](std::size_t) { EXPECT_EQ(std::this_thread::get_id(), caller); });
}

TEST_F(ThreadPool, RethrowsOnceEveryBodyHasEnded) {
  for (std::size_t bad = 0; bad < 50; ++bad) {
    std::atomic<int> running = 0;
    const auto body = [&](std::size_t i) {
      if (i >= bad) throw std::out_of_range("bad");
      ++running;
      std::this_thread::yield();
      --running;
    };
    EXPECT_THROW(parallel_for(50, body), std::out_of_range);
    EXPECT_EQ(running, 0);
  }
  EXPECT_TRUE(visits_each_once(100));
}

TEST_F(ThreadPool, ServesManyAndNestedCallers) {
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int i = 0; i < 20; ++i) parallel_for(4, [](std::size_t) { EXPECT_TRUE(visits_each_once(50)); });
    });
  }
}

TEST_F(ThreadPool, RunsABackgroundLoopBeforeItsCallerWaits) {
  std::atomic<int> visits = 0;
  BackgroundLoop loop(100, [&](std::size_t) { ++visits; });
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (visits < 100 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  EXPECT_EQ(visits, 100);
  loop.wait();
  loop.wait();
  EXPECT_EQ(visits, 100);
}

TEST_F(ThreadPool, EndsALoopThatIsLeftToItsThreadsWhetherOrNotTheyCame) {
  for (const int threads : {1, 2, 4}) {
    set(Setting::Threads, threads);
    for (int i = 0; i < 50; ++i) {
      std::atomic<int> visits = 0;
      BackgroundLoop loop(100, [&](std::size_t) {
        std::this_thread::yield();
        ++visits;
      });
      if (i % 2 == 0) std::this_thread::yield();
      loop.leave_to(1);
      EXPECT_EQ(visits, 100);
    }
  }
}

TEST_F(ThreadPool, EndsABackgroundLoopThatIsDropped) {
  std::atomic<int> running = 0;
  for (int i = 0; i < 50; ++i) {
    {
      const BackgroundLoop loop(std::size_t{1} << 40, [&](std::size_t) {
        ++running;
        std::this_thread::yield();
        --running;
      });
      std::this_thread::yield();
    }
    EXPECT_EQ(running, 0);
  }
}

TEST_F(ThreadPool, HasThreadsAgainAfterAFork) {
  ASSERT_TRUE(has_helpers());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(has_helpers() && visits_each_once(100) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(has_helpers());
}

/// A 16-bit float type, and its values by IEEE 754's definition.
struct HalfType {
  int fraction_bits;
  std::uint16_t (*encode)(float);
  float (*decode)(std::uint16_t);

  int infinity() const { return 0x7FFF >> fraction_bits << fraction_bits; }

  /// Infinity gives the next power of two, which is what rounding takes it for.
  double magnitude(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(fraction, std::max(exponent, 1) - (0x3FFF >> fraction_bits) - fraction_bits);
  }
};

constexpr std::array kHalfTypes{HalfType{10, to_float16, from_float16},
                                HalfType{7, to_bfloat16, from_bfloat16}};

TEST(HalfFloats, RoundToNearestEvenBetweenAllNeighbours) {
  for (const HalfType& type : kHalfTypes) {
    for (int bits = 0; bits < type.infinity(); ++bits) {
      const auto exact = static_cast<float>(type.magnitude(bits));
      const auto middle = static_cast<float>((type.magnitude(bits) + type.magnitude(bits + 1)) / 2);
      for (const int sign : {0, 0x8000}) {
        const float s = sign == 0 ? 1 : -1;
        ASSERT_EQ(std::bit_cast<int>(type.decode(sign | bits)), std::bit_cast<int>(s * exact));
        ASSERT_EQ(type.encode(s * exact), sign | bits);
        ASSERT_EQ(type.encode(s * std::nextafter(middle, 0.F)), sign | bits);
        ASSERT_EQ(type.encode(s * middle), sign | (bits + bits % 2));
        ASSERT_EQ(type.encode(s * std::nextafter(middle, INFINITY)), sign | (bits + 1));
      }
    }
  }
}

TEST(HalfFloats, KeepInfinitiesAndNans) {
  for (const HalfType& type : kHalfTypes) {
    EXPECT_EQ(type.encode(std::numeric_limits<float>::max()), type.infinity());
    EXPECT_EQ(type.decode(type.encode(-INFINITY)), -INFINITY);
    for (const std::uint32_t nan : {0x7F800001U, 0x7FC00000U, 0xFFFFFFFFU})
      EXPECT_TRUE(std::isnan(type.decode(type.encode(std::bit_cast<float>(nan)))));
  }
}

}  // namespace
}  // namespace headrace::testing
