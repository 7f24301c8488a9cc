// The kernels that suppress, draw and blur boxes.
#include "backend/cuda/direct/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

// A thread decides one box. The block passes all the image's candidates through shared memory.
HR_KERNEL(kThreads) hr_suppress(const Launch<direct::Suppression> launch) {
  using Box = direct::Suppression::Box;
  __shared__ Box others[kThreads];
  const Assignment<direct::Suppression> work = assignment(launch);
  const direct::Suppression op = work.item;
  const auto index = static_cast<int>(work.thread_in_item());
  const Box own = op.box(lesser(index, op.count() - 1));
  bool kept = index < op.count() && op.is_candidate(own);
  for (int first = 0; first < op.count() && __syncthreads_or(kept) != 0; first += kThreads) {
    const Box other = op.box(lesser(first + thread(), op.count() - 1));
    const bool counts = first + thread() < op.count() && op.is_candidate(other);
    const BlockSum<int> sum = block_sum(counts ? 1 : 0);
    if (counts) others[sum.before] = other;
    __syncthreads();
    const int earlier = first + thread() == index ? sum.before : first < index ? kThreads : 0;
    for (int i = 0; kept && i < sum.total; ++i) kept = !op.suppresses(others[i], own, i < earlier);
  }
  if (index < op.count()) op.kept.at<std::uint8_t>(0, index) = kept ? 1 : 0;
}

HR_KERNEL(kThreads) hr_thumbnails(const Launch<ThumbnailItem> launch) {
  __shared__ direct::Thumbnail samples;
  __shared__ direct::Canvas::RowSums rows;
  const ThumbnailItem item = own_item(launch);
  const auto fill = [](auto& square, auto value_at) {
    const int i = thread() % direct::kThumbnailSide;
    for (int j = thread() / direct::kThumbnailSide; j < direct::kThumbnailSide;
         j += kThreads / direct::kThumbnailSide)
      square[j][i] = value_at(i, j);
    __syncthreads();
  };
  fill(samples, [&](int i, int j) { return item.canvas.sample(item.blur, i, j); });
  fill(rows, [&](int i, int j) { return item.canvas.along_row(item.blur, samples, i, j); });
  fill(pointer_to<direct::Thumbnail>(item.thumbnails)[item.blur.thumbnail],
       [&](int i, int j) { return direct::Canvas::blurred(item.blur, rows, i, j); });
}

// Each thread tests one layer against the tile, so that the pixels meet only the few that touch it.
HR_KERNEL(kThreads) hr_paint(const Launch<PaintItem> launch) {
  __shared__ int touching[kThreads];
  const auto [item, block] = assignment(launch);
  const direct::Canvas canvas = item.canvas;
  const direct::Layer* layers = pointer_to<const direct::Layer>(item.layers) + canvas.first_layer;
  const auto* thumbnails = pointer_to<const direct::Thumbnail>(item.thumbnails);
  const Rect tile{item.region.x + block % item.tiles_across() * PaintItem::kTileWidth,
                  item.region.y + block / item.tiles_across() * PaintItem::kTileHeight, PaintItem::kTileWidth,
                  PaintItem::kTileHeight};
  const int x = tile.x + thread() % PaintItem::kTileWidth;
  const int top = tile.y + thread() / PaintItem::kTileWidth * kPixelRows;
  std::uint32_t overlay[kPixelRows] = {};
  for (int first = 0; first < canvas.layer_count; first += kThreads) {
    const bool touches = first + thread() < canvas.layer_count && layers[first + thread()].touches(tile);
    if (__syncthreads_or(touches) == 0) continue;
    const BlockSum<int> sum = block_sum(touches ? 1 : 0);
    if (touches) touching[sum.before] = first + thread();
    __syncthreads();
    for (int k = 0; k < sum.total; ++k) {
      const direct::Layer layer = layers[touching[k]];
      HR_UNROLL
      for (int i = 0; i < kPixelRows; ++i) layer.add_to(overlay[i], x, top + i, thumbnails);
    }
  }
  HR_UNROLL
  for (int i = 0; i < kPixelRows; ++i) canvas.paint(x, top + i, overlay[i]);
}

}  // namespace headrace::cuda
