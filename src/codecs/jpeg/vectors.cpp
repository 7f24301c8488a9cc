#include "codecs/jpeg/vectors.hpp"

#include <utility>

#include "codecs/jpeg/colour.hpp"
#include "codecs/jpeg/idct.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/vectors.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first, to compile the rest once for each instruction set.
#include <hwy/highway.h>

// The compiler vectorises these loops, so they can call the same functions as the GPU's kernels.
HWY_BEFORE_NAMESPACE();
namespace headrace::jpeg::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

HWY_FLATTEN bool transform(BlockQueue& queue, std::ptrdiff_t pitch) {
  constexpr int kLanes = BlockQueue::kLanes;
  constexpr int kRow = kBlockSide * kLanes;
  FirstPassRange range;
  for (int i = 0; i < kRow; ++i) {
    idct_column<kRow>(queue.coefficients + i);
    for (int y = 0; y < kBlockSide; ++y) range.add(queue.coefficients[y * kRow + i]);
  }
  std::uint32_t words[kBlockSide][kLanes][2];
  for (int y = 0; y < kBlockSide; ++y) {
    for (int lane = 0; lane < kLanes; ++lane) {
      int row[kBlockSide];
      for (int x = 0; x < kBlockSide; ++x)
        row[x] = std::exchange(queue.coefficients[y * kRow + x * kLanes + lane], 0);
      idct_row<1>(row);
      words[y][lane][0] = pack_clamped(row[0], row[1], row[2], row[3]);
      words[y][lane][1] = pack_clamped(row[4], row[5], row[6], row[7]);
    }
  }
  for (int lane = 0, count = std::exchange(queue.count, 0); lane < count; ++lane) {
    std::uint8_t* corner = queue.corners[lane];
    for (int y = 0; y < kBlockSide; ++y) memcpy(corner + y * pitch, words[y][lane], kBlockSide);
  }
  return range.fits();
}

template <bool Tall>
void widen_as(const std::uint8_t* near, const std::uint8_t* far, int count, std::uint8_t* HWY_RESTRICT out) {
  const auto column = [&](std::ptrdiff_t x) { return 3 * near[x] + (Tall ? far : near)[x]; };
  for (std::ptrdiff_t x = 0; x < count; ++x) {
    out[2 * x] = static_cast<std::uint8_t>(interpolate<Tall>(column(x), column(x - 1), false));
    out[2 * x + 1] = static_cast<std::uint8_t>(interpolate<Tall>(column(x), column(x + 1), true));
  }
}

HWY_FLATTEN void widen(const std::uint8_t* near, const std::uint8_t* far, bool tall, int count,
                       std::uint8_t* out) {
  tall ? widen_as<true>(near, far, count, out) : widen_as<false>(near, far, count, out);
}

HWY_FLATTEN void join(const std::uint8_t* a, const std::uint8_t* b, const std::uint8_t* c, bool ycc,
                      int count, std::uint32_t* HWY_RESTRICT out) {
  if (ycc) {
    for (int x = 0; x < count; ++x) out[x] = ycc_to_rgb(a[x], b[x], c[x]);
  } else {
    for (int x = 0; x < count; ++x) out[x] = pack_bytes(a[x], b[x], c[x]);
  }
}

}  // namespace headrace::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::jpeg {

HWY_EXPORT(transform);
HWY_EXPORT(widen);
HWY_EXPORT(join);

bool transform_blocks(BlockQueue& queue, std::ptrdiff_t pitch) {
  return HWY_DYNAMIC_DISPATCH(transform)(queue, pitch);
}

void widen_row(const std::uint8_t* near, const std::uint8_t* far, bool tall, int count, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(widen)(near, far, tall, count, out);
}

void join_rows(const std::uint8_t* const (&rows)[3], bool ycc, int count, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(join)(rows[0], rows[1], rows[2], ycc, count, out);
}

}  // namespace headrace::jpeg
#endif
