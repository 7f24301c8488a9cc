// The rectangle of a random resized crop.
#pragma once

#include "core/random.hpp"
#include "headrace/transforms.hpp"
#include "transforms/distributions.hpp"
#include "transforms/lengths.hpp"

namespace headrace::transforms {

/// Tries ten areas and shapes, then takes the largest central rectangle whose shape is allowed.
inline Rect draw_rect(Size size, const RandomResizedCropOptions& options, std::array<double, 2> log_ratio,
                      Random& random) {
  constexpr int kAttempts = 10;
  const double whole = static_cast<double>(size.width) * size.height;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = whole * draw::uniform(random, options.scale);
    const double ratio = std::exp(draw::uniform(random, log_ratio));
    const int width = rounded(std::sqrt(area * ratio));
    const int height = rounded(std::sqrt(area / ratio));
    if (width > 0 && width <= size.width && height > 0 && height <= size.height) {
      const int top = random.integer(0, size.height - height);
      return {random.integer(0, size.width - width), top, width, height};
    }
  }
  const auto [narrowest, widest] = std::minmax(options.ratio[0], options.ratio[1]);
  const double ratio = static_cast<double>(size.width) / size.height;
  const int height = ratio < narrowest ? std::max(1, rounded(size.width / narrowest)) : size.height;
  const int width = ratio > widest ? std::max(1, rounded(size.height * widest)) : size.width;
  return {(size.width - width) / 2, (size.height - height) / 2, width, height};
}

}  // namespace headrace::transforms
