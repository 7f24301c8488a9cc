#pragma once

#include "ops/direct/plane.hpp"

namespace headrace::direct {

/// CV-CUDA's non-maximum suppression of one image's boxes. It drops each box that a better one overlaps, even
/// if that is dropped too, so all boxes can be decided at once.
struct Suppression {
  struct Box {
    int left, top, right, bottom;
    float area;
    float score;
  };

  /// For each box a row of int16: x, y, width and height.
  Plane boxes;
  /// For each box a row of one float32, and of one byte, which becomes 1 if the box is kept.
  Plane scores;
  Plane kept;
  float least_score;
  /// The greatest intersection over union that does no harm.
  float most_overlap;

  HR_SHARED int count() const { return boxes.size.height; }

  HR_SHARED Box box(int index) const {
    const auto field = [&](int i) -> int { return boxes.at<const std::int16_t>(i, index); };
    return {field(0),
            field(1),
            field(0) + field(2),
            field(1) + field(3),
            static_cast<float>(field(2) * field(3)),
            scores.at<const float>(0, index)};
  }

  /// NaN is no score.
  HR_SHARED bool is_candidate(const Box& own) const { return own.score >= least_score; }

  /// Of equal scores the larger box is better, and of equal areas too the earlier.
  HR_SHARED bool suppresses(const Box& other, const Box& own, bool other_is_earlier) const {
    const bool wins_tie = other.area > own.area || (other.area == own.area && other_is_earlier);
    if (!(other.score > own.score || (other.score == own.score && wins_tie))) return false;
    const int width = lesser(other.right, own.right) - greater(other.left, own.left);
    const int height = lesser(other.bottom, own.bottom) - greater(other.top, own.top);
    if (width <= 0 || height <= 0) return false;
    const auto shared = static_cast<float>(width * height);
    return shared / (own.area + other.area - shared) > most_overlap;
  }
};

}  // namespace headrace::direct
