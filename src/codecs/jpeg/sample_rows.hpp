// The host's decoded samples, kept only until their pixels are made.
#pragma once

#include <vector>

#include "codecs/jpeg/layout.hpp"

namespace headrace::jpeg {

/// Two rows of the MCUs under a region: the one being decoded, and the one before, which upsampling reads.
class SampleRows {
 public:
  /// Whether each component has full size, or half the width with smooth upsampling.
  static bool can_upsample(const Header& header);

  SampleRows(const Header& header, Rect region);

  /// The MCUs that the region needs.
  Rect mcus() const { return mcus_; }
  std::ptrdiff_t pitch() const { return pitch_; }

  /// Sample (x, y) of a component.
  std::uint8_t* at(int component, int x, int y) {
    const Plane& plane = planes_[component];
    return memory_.data() + (plane.origin + (y & plane.row_mask) * pitch_ + x);
  }

  /// Writes the rows of the region that are complete once this row of MCUs is.
  void write_pixels(int mcu_row, const View& out);

 private:
  struct Plane {
    Samples samples;
    std::ptrdiff_t origin;
    int row_mask;
  };

  const std::uint8_t* full_row(int component, int y);

  const Header& header_;
  Rect region_;
  Rect mcus_;
  int next_y_;
  std::ptrdiff_t pitch_;
  Plane planes_[3] = {};
  std::vector<std::uint8_t> memory_;
};

}  // namespace headrace::jpeg
