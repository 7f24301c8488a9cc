// MixUp and CutMix, with the random draw as a separate step, since Python also applies the draw to labels and
// to computed tensors.
#pragma once

#include <optional>

#include "headrace/batch.hpp"
#include "transforms/sample.hpp"

namespace headrace::transforms {

struct Mixing {
  /// The weight of a sample's own label.
  double weight;
  /// What CutMix pastes. MixUp has none.
  std::optional<Rect> rect;

  static void check(std::string_view transform, double alpha);
  // These use one of the sample's positions, and none of its items.
  static Mixing blending(Sample& sample, double alpha);
  static Mixing pasting(Sample& sample, double alpha, Size size);

  Batch apply(const Batch& batch) const;
};

}  // namespace headrace::transforms
