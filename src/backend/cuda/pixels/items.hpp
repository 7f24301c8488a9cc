// What the host tells the pixel kernels. Every kernel runs over a ragged list of items.
#pragma once

#include "core/rect.hpp"
#include "ops/op.hpp"

namespace headrace::cuda {

constexpr int kThreads = 256;

/// A kernel's one parameter. Item i has the thread blocks from first_blocks[i] up to the next item's.
/// Kernels must reach the items through block.cuh, which first waits for the kernel before.
template <class Item>
struct Launch {
  Address items;
  Address first_blocks;
  std::int64_t count;
};

/// Each thread makes `Lines` pixels that share their work. They lie a `Lines`th of the image apart,
/// so that neighbouring threads always touch neighbouring memory.
template <int Lines>
HR_SHARED std::int64_t threads_for(int lines, int pixels_in_line) {
  return std::int64_t{divide_up(lines, Lines)} * pixels_in_line;
}

struct TapsItem {
  Axis axis;
  Span outputs;
  /// The spans, and then the weights: tap by tap, so that a warp reads neighbours.
  Address memory;
  bool is_float;

  std::size_t bytes() const {
    return outputs.count *
           (sizeof(Span) + (is_float ? sizeof(double) : sizeof(std::int32_t)) * axis.max_taps());
  }
};

HR_SHARED Taps taps_at(Address memory, int outputs) {
  return {pointer_to<Span>(memory), pointer_to<std::int32_t>(memory + outputs * sizeof(Span)), 1, outputs};
}

struct ResampleItem {
  static constexpr int kLines = 8;
  View input;
  Rect region;
  Store store;
  Address taps;
  DType dtype;
  bool vertical;

  HR_SHARED int outputs() const { return vertical ? region.height : region.width; }
  HR_SHARED int lines() const { return vertical ? region.width : region.height; }
};

constexpr int kPixelRows = 4;
constexpr int kFixedWarpRows = 8;

struct WarpItem {
  View input;
  Rect region;
  Store store;
  Step step;
};

struct ReduceItem {
  static constexpr std::int64_t kSlicePixels = 16384;
  View input;
  Store store;
  Step step;
  /// A Histogram for each slice.
  Address slices;

  HR_SHARED static int slice_count(Size size) {
    return static_cast<int>(divide_up(area(whole(size)), std::int64_t{kSlicePixels}));
  }
  HR_SHARED int slice_count() const { return slice_count(step.in.size); }
};

struct PointItem {
  View input;
  Rect region;
  Store store;
  Address steps;
  int step_count;
};

}  // namespace headrace::cuda
