#include "plan/planner.hpp"

#include <gtest/gtest.h>

#include "graph/record_colour.hpp"
#include "graph/record_composite.hpp"
#include "graph/record_torch.hpp"
#include "support.hpp"

namespace headrace::testing {
namespace {

class Planning : public ::testing::Test {
 protected:
  /// Plans one task. The outputs' memory does not exist, and the planner must not touch it.
  const Task& add(const std::vector<Image>& images, DType dtype = DType::UInt8) {
    kept_.insert(kept_.end(), images.begin(), images.end());
    std::vector<Output> outputs;
    for (const Image& image : images) {
      const Size size = image.size();
      const int step = size_of(dtype);
      const View view{Address{1} << 40, step, step * size.width, step * size.width * size.height, dtype, 3};
      outputs.push_back({&node_of(image), view, size, 0, static_cast<int>(outputs.size())});
    }
    return planner_.add_task(outputs);
  }

  /// A letter for each stage: Load, Resample, Warp, Histogram, Point, or - for none.
  std::string kinds() {
    std::string letters;
    for (const Stage& stage : stages()) letters += "-LRWHP"[stage.work.index()];
    return letters;
  }

  const std::vector<Stage>& stages() { return planner_.plan().stages; }

  static Image normalised(const Image& image) {
    return normalize(multiply(cast(image, DType::Float32), 1 / 255.F), std::array{0.5F}, std::array{0.25F});
  }

  Image photo_ = Image::from_bytes(encode_jpeg(noise_picture({200, 100})));
  Planner planner_;
  std::vector<Image> kept_;
};

TEST_F(Planning, CropsAndFlipsOnlyChangeWhatIsLoaded) {
  const Task& task =
      add({photo_.transpose(Transpose::FlipLeftRight).crop({10, 20, 50, 40}).crop({1, 2, 30, 20})});
  ASSERT_EQ(kinds(), "L");
  EXPECT_EQ(stages()[0].region, (Rect{200 - 11 - 30, 22, 30, 20}));
  EXPECT_EQ(stages()[0].result, 0);
  EXPECT_EQ(task.scratch_bytes, 0U);
}

TEST_F(Planning, AResizeLoadsOnlyItsFiltersSupport) {
  add({photo_.resize({100, 50}, Resampling::Bilinear).crop({40, 20, 10, 5})});
  ASSERT_EQ(kinds(), "LRR");
  // At half the size, output i reads inputs 2i - 1 to 2i + 2.
  EXPECT_EQ(stages()[0].region, (Rect{79, 39, 22, 12}));
  EXPECT_EQ(stages()[1].region, (Rect{40, 39, 10, 12}));
  EXPECT_EQ(stages()[2].region, (Rect{40, 20, 10, 5}));
}

TEST_F(Planning, AnAxisThatKeepsItsLengthHasNoPass) {
  add({photo_.resize({200, 30})});
  ASSERT_EQ(kinds(), "LR");
  EXPECT_TRUE(std::get<ResampleWork>(stages()[1].work).vertical);
}

TEST_F(Planning, TheTrainingRecipeIsThreeStagesAndOneTableForAllImages) {
  for (const int x : {0, 30}) {
    add({normalised(photo_.crop({x, 5, 90, 80}).resize({32, 32}).transpose(Transpose::FlipLeftRight))},
        DType::Float16);
  }
  ASSERT_EQ(kinds(), "LRRLRR");
  EXPECT_EQ(planner_.plan().tables.size(), 1U);
  EXPECT_EQ(stages()[5].table, 0);
  EXPECT_EQ(stages()[5].level, 2);
  EXPECT_LT(stages()[5].output.view.step_x, 0);
}

TEST_F(Planning, PointStepsBeforeAResizeRunAsOneStage) {
  add({normalised(photo_).resize({20, 10})}, DType::Float32);
  ASSERT_EQ(kinds(), "LPRR");
  EXPECT_EQ(std::get<PointWork>(stages()[1].work).step_count, 3U);
}

TEST_F(Planning, ASharedSourceIsLoadedOnceIntoBuffersThatDoNotOverlap) {
  const Task& task =
      add({photo_.crop({10, 10, 20, 20}).resize({8, 8}), photo_.crop({100, 50, 40, 30}).resize({8, 8})});
  ASSERT_EQ(kinds(), "LRRRR");
  EXPECT_EQ(stages()[0].region, (Rect{10, 10, 130, 70}));
  Address end = 0;
  for (const Stage& stage : stages()) {
    if (stage.result >= 0) continue;
    const Rect r = stage.region;
    EXPECT_GE(stage.output.view.at(r.x, r.y), end);
    end = stage.output.view.at(r.x + r.width, r.y + r.height - 1);
  }
  EXPECT_LE(end, task.scratch_bytes);
}

TEST_F(Planning, NoStageReadsAnOutput) {
  const Image small = photo_.resize({20, 10});
  add({small, small.resize({5, 5})});
  EXPECT_EQ(kinds(), "LRRRRP");
  for (const Stage& stage : stages())
    EXPECT_TRUE(stage.input.producer < 0 || stages()[stage.input.producer].result < 0);
}

TEST_F(Planning, AFailedLoadZeroesOnlyWhatReadsIt) {
  const Task& task = add({photo_.resize({8, 8}), noise_picture({20, 20}).image().resize({8, 8})});
  const std::vector<Failure> failures = planner_.plan().abandon(task, 0, "cut off");
  EXPECT_EQ(kinds(), "--WLRR");
  ASSERT_EQ(failures.size(), 1U);
  EXPECT_EQ(failures[0].result, 0);
  EXPECT_EQ(failures[0].source, node_of(photo_).source);
}

TEST_F(Planning, AMosaicIsOnePixelAndOnePassOverWhatShowsOfItsTiles) {
  const Image canvas = constant({400, 200}, {114, 114, 114}, Mode::RGB, DType::UInt8);
  const Image other = Image::from_bytes(encode_jpeg(noise_picture({200, 100})));
  add({paste_at(paste_at(canvas, photo_, -50, 0), other, 100, -10).crop({0, 0, 160, 80})});
  ASSERT_EQ(kinds(), "WLLP");
  EXPECT_EQ(stages()[0].region, (Rect{0, 0, 1, 1}));
  EXPECT_EQ(stages()[1].region, (Rect{50, 0, 100, 80}));
  EXPECT_EQ(stages()[2].region, (Rect{0, 10, 60, 80}));
  // The first tile is read under the second too, so its buffer is larger than what is decoded.
  EXPECT_GE(stages()[1].bytes, 150U * 80 * 4);
}

TEST_F(Planning, CopiesOfAHostTableBecomeOneTableOfThePlan) {
  const auto looked_up = [&] { return look_up(photo_, noise_picture(kLevelsSize).image()); };
  add({looked_up().transpose(Transpose::FlipLeftRight)});
  add({looked_up().resize({200, 9})});
  ASSERT_EQ(kinds(), "LLPR");
  EXPECT_EQ(planner_.plan().tables.size(), 1U);
  EXPECT_EQ(stages()[0].table, 0);
  EXPECT_EQ(planner_.plan().steps.at(0).table, 0);
}

TEST_F(Planning, AnAppendedPlanReadsItsOwnStagesAndSharesTables) {
  const Image image = normalised(paste_at(photo_, photo_.resize({200, 9}), 3, 3));
  add({image}, DType::Float32);
  Planner later;
  later.add_task(std::array{Output{&node_of(image), {.dtype = DType::Float32}, image.size()}});
  planner_.append(later);
  ASSERT_EQ(kinds(), "LRPLRP");
  EXPECT_EQ(planner_.plan().tasks[1].first_stage, 3U);
  EXPECT_EQ(stages()[5].input.producer, 3);
  EXPECT_EQ(planner_.plan().steps_of(std::get<PointWork>(stages()[5].work))[0].other_producer, 4);
  EXPECT_EQ(planner_.plan().tables.size(), 1U);
}

TEST_F(Planning, TakesBackTheLatestTask) {
  add({photo_});
  add({photo_.resize({8, 8})});
  planner_.remove_task();
  EXPECT_EQ(kinds(), "L");
  EXPECT_EQ(planner_.plan().tasks.size(), 1U);
}

}  // namespace
}  // namespace headrace::testing
