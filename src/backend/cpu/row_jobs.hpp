// What the operations share that have their own loops over rows.
#pragma once

#include <span>
#include <vector>

#include "backend/cpu/rows.hpp"
#include "core/thread_pool.hpp"
#include "ops/border.hpp"

namespace headrace::cpu {

/// A stage whose input is uint8 pixels packed into words, or the floats of an earlier pass.
struct RowJob {
  Format in;
  Rect region;
  View input;
  View other;
  Store store;
};

#ifdef __x86_64__
[[gnu::flatten, gnu::target("avx2,fma")]] void run_with_avx2(auto work) { work(); }
#endif

/// Compiles `work` a second time for processors with AVX2. Without that, fmaf() and rintf() are calls.
void run_natively(auto work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_with_avx2(work);
#endif
  work();
}

template <class Element>
void make_rows(const RowJob& job, auto fill) {
  std::vector<Element> row(job.region.width);
  for (int y = job.region.y; y < bottom(job.region); ++y) {
    stop_if_dropped(y - job.region.y);
    run_natively([&, y, out = row.data()] { fill(y, out); });
    store_row(job.store, job.region.x, y, row);
  }
}

/// Row `y` of a filter's input, from column `x` on, as four floats for each pixel.
inline void load_floats(const RowJob& job, Border border, int x, int y, std::span<float> floats) {
  constexpr float kBlack[kMaxChannels] = {};
  const Format in = job.in;
  const View input = job.input;
  const auto count = static_cast<int>(floats.size() / kMaxChannels);
  float* __restrict out = floats.data();
  const auto load_each = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      const Pixel pixel = load_anywhere(input, in, x + i, y, border, kBlack);
      for (int c = 0; c < kMaxChannels; ++c) out[i * kMaxChannels + c] = channel_value(pixel, in, c);
    }
  };
  const bool is_plain = has_word_rows(input) || input.dtype == DType::Float32;
  if (!is_plain || (border == Border::Constant && (y < 0 || y >= in.size.height))) return load_each(0, count);
  // The pixels from `first` to `end` lie in the image.
  const int first = clamped(-x, 0, count);
  const int end = clamped(in.size.width - x, first, count);
  const int row = inside(border, y, in.size.height);
  load_each(0, first);
  if (input.packed_u8) {
    const auto* bytes = pointer_to<const std::uint8_t>(input.at(x, row));
    for (int k = first * kMaxChannels; k < end * kMaxChannels; ++k) out[k] = bytes[k];
  } else {
    for (int c = 0; c < input.channels; ++c) {
      for (int i = first; i < end; ++i)
        out[i * kMaxChannels + c] = *pointer_to<const float>(input.at(x + i, row) + c * input.step_channel);
    }
  }
  load_each(end, count);
}

}  // namespace headrace::cpu
