// Storing a thread's pixels, which is the last step of every pixel kernel.
#pragma once

#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

/// `count` pixels from (x, y) on, each (step_x, step_y) after the last.
struct Run {
  int x, y;
  int step_x, step_y;
  int count;

  HR_DEVICE int x_of(int i) const { return x + i * step_x; }
  HR_DEVICE int y_of(int i) const { return y + i * step_y; }
};

/// The thread's pixels: one column of `region`, in `Rows` rows. See threads_for().
template <int Rows>
HR_DEVICE Run column_run(Rect region, std::uint32_t thread) {
  const int spacing = divide_up(region.height, Rows);
  const auto row = static_cast<int>(thread / static_cast<std::uint32_t>(region.width));
  const auto column = static_cast<int>(thread % static_cast<std::uint32_t>(region.width));
  return {region.x + column, region.y + row, 0, spacing,
          row < spacing ? divide_up(region.height - row, spacing) : 0};
}

template <class Element, int N>
HR_DEVICE void store_channels(const Store& store, Address first, std::int64_t step, int count,
                              const std::uint32_t (&words)[N]) {
  const std::int32_t* table = pointer_to<const std::int32_t>(store.table);
  const std::int64_t step_channel = store.view.step_channel;
  const int channels = store.view.channels;
  const bool looks_up = store.table != 0;
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c) {
    if (c >= channels) break;
    // All table loads come first. The compiler must assume that a store changes the table, so it would not
    // reorder them itself.
    int values[N];
    HR_UNROLL
    for (int i = 0; i < N; ++i)
      values[i] = looks_up ? table[c * 256 + byte_of(words[i], c)] : byte_of(words[i], c);
    HR_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < count)
        *pointer_to<Element>(first + c * step_channel + i * step) = static_cast<Element>(values[i]);
    }
  }
}

/// write() for a run of byte pixels, which tests the layout and type once for the whole run.
template <int N>
HR_DEVICE void store_run(const Store& store, const Run& run, const std::uint32_t (&words)[N]) {
  const Address first = store.view.at(run.x, run.y);
  const std::int64_t step = run.step_x * store.view.step_x + run.step_y * store.view.step_y;
  if (store.view.packed_u8) {
    HR_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i < run.count) *pointer_to<std::uint32_t>(first + i * step) = words[i];
    }
    return;
  }
  switch (size_of(store.view.dtype)) {
    case 1: return store_channels<std::uint8_t>(store, first, step, run.count, words);
    case 2: return store_channels<std::uint16_t>(store, first, step, run.count, words);
    case 4: return store_channels<std::uint32_t>(store, first, step, run.count, words);
    default: return store_channels<std::int64_t>(store, first, step, run.count, words);
  }
}

template <int N>
HR_DEVICE void store_run(const Store& store, const Run& run, const Pixel (&pixels)[N]) {
  std::uint32_t words[N];
  HR_UNROLL
  for (int i = 0; i < N; ++i) {
    words[i] = pixels[i].bytes;
    if (store.is_float && i < run.count) write(store, run.x_of(i), run.y_of(i), pixels[i]);
  }
  if (!store.is_float) store_run(store, run, words);
}

}  // namespace headrace::cuda
