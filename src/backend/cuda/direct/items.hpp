// What the host tells the kernels that run directly on tensors.
#pragma once

#include "backend/cuda/pixels/items.hpp"
#include "ops/direct/bilateral.hpp"
#include "ops/direct/clahe.hpp"
#include "ops/direct/copy.hpp"
#include "ops/direct/distortion.hpp"
#include "ops/direct/extremes.hpp"
#include "ops/direct/histogram.hpp"
#include "ops/direct/painting.hpp"
#include "ops/direct/suppression.hpp"
#include "ops/direct/yuv.hpp"

namespace headrace::cuda {

/// An operation on a whole image. In its first kernel each thread block sums up a slice of the image's runs,
/// and the second joins the summaries.
template <class Operation, class SliceSummary>
struct Sliced {
  using Summary = SliceSummary;
  static constexpr int kLeastRuns = 8 * kThreads;
  static constexpr int kMostSlices = 1024;

  Operation op;
  int slice_runs;
  int slices;
  Address summaries;

  static Sliced of(const Operation& op) {
    const int slice_runs = greater(divide_up(op.runs(), kMostSlices), kLeastRuns);
    return {op, slice_runs, greater(divide_up(op.runs(), slice_runs), 1), 0};
  }

  HR_SHARED int first_run(int slice) const { return lesser(slice * slice_runs, op.runs()); }
  HR_SHARED Summary& summary(int slice) const { return pointer_to<Summary>(summaries)[slice]; }
};

using HistogramItem = Sliced<direct::Histogram, std::int32_t[direct::Histogram::kLevels]>;
using ExtremesItem = Sliced<direct::Extremes, direct::Least<std::uint64_t>[2]>;

constexpr int kUnitsInCopyBlock = 4 * kThreads;

/// A thread block paints one tile of the part of a canvas that has layers.
struct PaintItem {
  static constexpr int kTileWidth = 32;
  static constexpr int kTileHeight = kThreads / kTileWidth * kPixelRows;

  direct::Canvas canvas;
  Rect region;
  /// Those of the whole job.
  Address layers;
  Address thumbnails;

  HR_SHARED int tiles_across() const { return divide_up(region.width, kTileWidth); }
  int tiles() const { return tiles_across() * divide_up(region.height, kTileHeight); }
};

/// The work of one thread block.
struct ThumbnailItem {
  direct::Canvas canvas;
  direct::Layer blur;
  Address thumbnails;
};

}  // namespace headrace::cuda
