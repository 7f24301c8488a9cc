// Transforms that choose among others, and the mixing of a batch's samples.
#pragma once

#include <cstdint>
#include <vector>

#include "headrace/transforms/basic.hpp"

namespace headrace::transforms {

/// Applies all of the transforms, or none.
Transform random_apply(std::vector<Transform> transforms, double probability = 0.5);
/// Applies one of the transforms. Without weights they are equally likely.
Transform random_choice(std::vector<Transform> transforms, std::vector<double> weights = {});
Transform random_order(std::vector<Transform> transforms);

/// How a policy shears, shifts and turns.
struct PolicyOptions {
  Resampling filter = Resampling::Nearest;
  /// One value, or one per channel.
  std::vector<float> fill = {0};
};

enum class AutoAugmentPolicy { ImageNet, Cifar10, Svhn };

/// Applies `count` random operations, each at step `magnitude` of `bins`.
Transform rand_augment(int count = 2, int magnitude = 9, int bins = 31, const PolicyOptions& options = {});
/// Applies one random operation at a random strength.
Transform trivial_augment_wide(int bins = 31, const PolicyOptions& options = {});
/// Applies one of the pairs of operations that were learned for a data set.
Transform auto_augment(AutoAugmentPolicy policy = AutoAugmentPolicy::ImageNet,
                       const PolicyOptions& options = {});

/// Each sample is mixed with the one before it, and the first with the last.
struct Mixed {
  Batch batch;
  /// The weight of a sample's own label.
  double weight;
};

/// Blends float images, with a weight drawn from Beta(alpha, alpha).
Mixed mix_up(const Batch& batch, double alpha, std::uint64_t seed);
/// Pastes a rectangle, whose share of the area is drawn from Beta(alpha, alpha).
Mixed cut_mix(const Batch& batch, double alpha, std::uint64_t seed);

}  // namespace headrace::transforms
