#include <algorithm>

#include "backend/cpu/opencv/loops.hpp"

namespace headrace::cpu {

bool opencv_rows(const ops::opencv::Filter& op, const RowJob& job) {
  const Rect region = job.region;
  const int channels = job.in.channels();
  const int count = region.width * kMaxChannels;
  // The sums are in the order of a row's bytes, so those that are fused come first.
  const int fused = op.fused / channels >= right(region)
                        ? count
                        : greater((op.fused / channels - region.x) * kMaxChannels + op.fused % channels, 0);
  // The rows under the kernel are kept in a ring.
  const int pixels = region.width + op.kernel.width - 1;
  const std::size_t length = static_cast<std::size_t>(pixels) * kMaxChannels;
  std::vector<float> ring(length * op.kernel.height), row_sums(count), black(length);
  const auto row = [&](int y, int j) { return &ring[(y - region.y + j) % op.kernel.height * length]; };
  make_rows<Pixel>(job, [&, sums = row_sums.data()](int y, Pixel* out) {
    for (int j = y == region.y ? 0 : op.kernel.height - 1; j < op.kernel.height; ++j)
      load_floats(job, op.border, region.x - op.anchor_x, y + j - op.anchor_y, {row(y, j), length});
    std::ranges::fill(row_sums, op.delta);
    for (int j = op.mirrored != 0 ? op.anchor_y : 0; j < op.kernel.height; ++j) {
      const float* opposite =
          op.mirrored != 0 && j != op.anchor_y ? row(y, 2 * op.anchor_y - j) : black.data();
      for (int i = 0; i < op.kernel.width; ++i) {
        const float weight = *pointer_to<const float>(job.other.at(i, j));
        const float* own = row(y, j) + std::ptrdiff_t{i} * kMaxChannels;
        loop(0, fused, [=](int k) {
          sums[k] = ops::opencv::multiply_add(true, own[k] + opposite[k], weight, sums[k]);
        });
        loop(fused, count, [=](int k) {
          sums[k] = ops::opencv::multiply_add(false, own[k] + opposite[k], weight, sums[k]);
        });
      }
    }
    loop(0, region.width, [=, is_float = job.store.is_float](int i) {
      std::copy_n(sums + std::ptrdiff_t{i} * kMaxChannels, kMaxChannels, out[i].floats);
      if (!is_float) out[i].bytes = op.bytes_of(out[i], (region.x + i) * channels);
    });
  });
  return true;
}

}  // namespace headrace::cpu
