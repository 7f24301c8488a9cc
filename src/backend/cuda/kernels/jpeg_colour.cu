// From planes of samples to pixels, a quad at a time.
#include "backend/cuda/kernels/store.cuh"

namespace headrace::cuda {

HR_DEVICE void store_quad(const Store& store, Rect region, int x, int y, std::uint32_t (&pixels)[kQuad]) {
  const View& view = store.view;
  const Address first = view.at(x, y);
  if (view.words) {
    *pointer_to<uint4>(first) = make_uint4(pixels[0], pixels[1], pixels[2], pixels[3]);
    return;
  }
  const bool whole_quad = x >= region.x && x + kQuad <= right(region);
  if (whole_quad && store.table == 0 && view.step_x == 1 && (first | view.step_channel) % kQuad == 0) {
    for (int c = 0; c < view.channels; ++c) {
      *pointer_to<std::uint32_t>(first + c * view.step_channel) = pack_bytes(
          byte_of(pixels[0], c), byte_of(pixels[1], c), byte_of(pixels[2], c), byte_of(pixels[3], c));
    }
    return;
  }
  for (; x < region.x; ++x) {
    HR_UNROLL
    for (int i = 0; i + 1 < kQuad; ++i) pixels[i] = pixels[i + 1];
  }
  store_run(store, {x, y, 1, 0, lesser(kQuad - x % kQuad, right(region) - x)}, pixels);
}

HR_KERNEL(kThreads) hr_colour(const Launch<ColourItem> launch) {
  const Assignment<ColourItem> work = assignment(launch);
  const ColourItem item = work.item;
  const Rect quads{item.region.x / kQuad, item.region.y, item.quads_across(), item.region.height};
  const Run run = column_run<ColourItem::kRows>(quads, work.thread_in_item());
  for (int i = 0; i < run.count; ++i) {
    std::uint32_t pixels[kQuad];
    item.planes.read_quad(run.x * kQuad, run.y_of(i), pixels);
    store_quad(item.store, item.region, run.x * kQuad, run.y_of(i), pixels);
  }
}

}  // namespace headrace::cuda
