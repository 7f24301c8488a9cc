// Many threads on the thread pool and on a back end's pools. ThreadSanitizer judges these too.
#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "core/thread_pool.hpp"
#include "headrace/settings.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

constexpr int kStressThreads = 8;

template <class Work>
void on_stress_threads(Work work) {
  const std::int64_t before = get(Setting::Threads);
  set(Setting::Threads, 4);
  std::vector<std::jthread> threads;
  threads.reserve(kStressThreads);
  for (int i = 0; i < kStressThreads; ++i) threads.emplace_back(work, i);
  threads.clear();
  set(Setting::Threads, before);
}

TEST(Stress, LoopsOfManyCallersShareTheThreadPool) {
  on_stress_threads([](int thread) {
    for (std::size_t count = 1; count < 200; ++count) {
      std::vector<std::size_t> values(count);
      parallel_for(
          count, [&](std::size_t i) { values[i] += i + 1; }, 1 + thread % 3);
      EXPECT_EQ(std::accumulate(values.begin(), values.end(), std::size_t{0}), count * (count + 1) / 2);
      EXPECT_THROW(parallel_for(count, [](std::size_t) { throw std::range_error("x"); }), std::range_error);
    }
  });
}

TEST(Stress, LargeBatchesOfManyCallersAreCopiedWhileTheyArePlanned) {
  const Device device = test_device();
  const Picture picture = noise_picture({16, 8});
  const Bytes files[] = {encode_jpeg(picture, {.progressive = true}), encode_jpeg(picture)};
  std::vector<Image> images;
  images.reserve(120);
  for (int i = 0; i < 120; ++i) images.push_back(Image::from_bytes(files[i % 10 == 0 ? 0 : 1]));
  on_stress_threads([&](int /*thread*/) {
    for (int round = 0; round < 3; ++round)
      EXPECT_EQ(stack(Batch(images), {.device = device}).shape(), (Shape{120, 3, 8, 16}));
  });
}

// It looks at no pixels, since ThreadSanitizer cannot follow the simulator's kernels.
TEST(Stress, MemoryStagingAndLanesComeBackFromManyThreads) {
  const Device device = test_device();
  const Image photo = Image::from_bytes(encode_jpeg(noise_picture({16, 8})));
  const Image shared =
      Image::from_pixels(compute(Batch({photo}), {.device = device, .layout = Layout::ChannelsLast}).front());
  empty_cache(device);
  const std::size_t before = memory_info(device).in_use;
  std::atomic<int> borrowed = 0;
  on_stress_threads([&](int thread) {
    const Stream stream(device);
    for (int round = 0; round < 15; ++round) {
      const Size size{2 + 2 * thread, 2 + round};
      const Batch batch({photo.resize(size), shared.resize(size), photo.resize(size)});
      const Tensor made = stack(batch, {.stream = stream});
      ++borrowed;
      const std::shared_ptr<void> owner(nullptr, [made, &borrowed](void*) { --borrowed; });
      stack(batch, {.out = Tensor::wrap(made.data(), made.shape(), {}, made.dtype(), device, owner, stream)});
      EXPECT_EQ(made.to(Device::cpu(), stream).shape(), (Shape{3, 3, size.height, size.width}));
      if (round % 10 == thread) empty_cache(device);
      EXPECT_GT(memory_info(device).in_use, before);
    }
  });
  empty_cache(device);
  // The background thread may be in the middle of dropping the last ones.
  for (int wait = 0; wait < 1000 && memory_info(device).in_use != before; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_EQ(borrowed, 0);
  EXPECT_EQ(memory_info(device).in_use, before);
}

}  // namespace
}  // namespace headrace::testing
