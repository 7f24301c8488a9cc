// The inside of a Transform, and the ways to make one from a function.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#include "headrace/transforms.hpp"
#include "transforms/sample.hpp"

namespace headrace::transforms {

/// An input of the wrong kind, which is a TypeError in Python.
class WrongType : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Something that torchvision can do and no recorded operation can. Python then hands the sample to
/// torchvision.
class Unrecordable : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

struct Step {
  std::function<void(Sample&)> run;
  /// How far `run` moves the sample's position.
  std::uint64_t positions = 0;

  Transform finish() && { return Transform(std::make_shared<const Step>(std::move(*this))); }
  static const Step& of(const Transform& transform) noexcept { return *transform.step_; }
};

/// A transform that draws nothing.
inline Transform without_draw(std::function<void(Sample&)> function) {
  return Step{std::move(function), 0}.finish();
}

/// One that takes the items one by one: `Item function(const Item&)`.
template <class Function>
Transform for_each_item(Function function) {
  return without_draw([function = std::move(function)](Sample& sample) { sample.map(function); });
}

/// A transform that draws: `void function(Sample&, Random&)`.
template <class Function>
Transform with_draw(Function function) {
  auto run = [function = std::move(function)](Sample& sample) {
    Random random = sample.next_random();
    function(sample, random);
  };
  return Step{std::move(run), 1}.finish();
}

/// Gives each item to the transform for its role. None of them may draw.
Transform by_role(PerRole<Transform> transforms);

/// Leaves the results of a transform that keeps sizes and types in the memory of its input tensors.
Transform in_place(Transform transform);

/// Throws Unrecordable for any item.
Transform unrecordable(std::string message);

/// Where the draws for a user's seed start. Neighbouring seeds must not share positions.
constexpr std::uint64_t first_position(std::uint64_t seed) noexcept { return derive(0, seed); }

/// Runs a transform on a caller's sample. Throws Unrecordable for 16-bit images, for which torchvision has
/// rules of its own.
void run_on_sample(const Transform& transform, Sample& sample);

/// Runs a transform on each sample of a batch. `first` holds the position, trace and index of the first.
Batch run_on_batch(const Transform& transform, const Batch& batch, const Sample& first);

}  // namespace headrace::transforms
