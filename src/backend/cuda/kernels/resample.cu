// One pass of a separable filter, and the taps that it needs.
#include "backend/cuda/kernels/store.cuh"

namespace headrace::cuda {

constexpr int kLines = ResampleItem::kLines;

/// A thread's pixels: the same output on several lines, so they share their taps.
struct LineRun {
  int output;
  Run run;
};

HR_DEVICE LineRun line_run(const ResampleItem& item, std::uint32_t thread) {
  const Rect region = item.region;
  if (!item.vertical) {
    const Run run = column_run<kLines>(region, thread);
    return {run.x - region.x, run};
  }
  const int spacing = divide_up(region.width, kLines);
  const auto row = static_cast<int>(thread / static_cast<std::uint32_t>(spacing));
  const auto column = static_cast<int>(thread % static_cast<std::uint32_t>(spacing));
  return {row,
          {region.x + column, region.y + row, spacing, 0,
           row < region.height ? divide_up(region.width - column, spacing) : 0}};
}

template <int Channels>
HR_DEVICE void filter_words(const ResampleItem& item, const LineRun& lines, std::uint32_t (&words)[kLines]) {
  const Run& run = lines.run;
  const View& in = item.input;
  const Taps taps = taps_at(item.taps, item.outputs());
  const Span span = taps.spans[lines.output];
  const std::int64_t tap_step = item.vertical ? in.step_y : in.step_x;
  const std::int64_t line_step = run.step_x * in.step_x + run.step_y * in.step_y;
  const Address first = item.vertical ? in.at(run.x, span.first) : in.at(span.first, run.y);
  Address addresses[kLines];
  HR_UNROLL
  for (int i = 0; i < kLines; ++i) addresses[i] = first + lesser(i, run.count - 1) * line_step;

  ByteSum<Channels> sums[kLines];
  const std::int32_t* weight = taps.weights + lines.output;
  for (int k = 0; k < span.count; ++k, weight += taps.tap_step) {
    HR_UNROLL
    for (int i = 0; i < kLines; ++i) {
      sums[i].add(*pointer_to<const std::uint32_t>(addresses[i]), *weight);
      addresses[i] += tap_step;
    }
  }
  HR_UNROLL
  for (int i = 0; i < kLines; ++i) words[i] = sums[i].result();
}

HR_KERNEL(kThreads) hr_taps(const Launch<TapsItem> launch) {
  const TapsItem item = own_item(launch);
  fill_taps(item.axis, item.outputs, item.real, taps_at(item.memory, item.outputs.count), thread(), kThreads);
}

/// For an input of words, which is what other stages make.
HR_KERNEL(kThreads) hr_resample(const Launch<ResampleItem> launch) {
  const Assignment<ResampleItem> work = assignment(launch);
  const ResampleItem& item = work.item;
  const LineRun lines = line_run(item, work.thread_in_item());
  if (lines.run.count == 0) return;
  std::uint32_t words[kLines];
  if (item.input.channels <= 3) {
    filter_words<3>(item, lines, words);
  } else {
    filter_words<4>(item, lines, words);
  }
  store_run(item.store, lines.run, words);
}

/// For floats, and for tensors of any layout.
HR_KERNEL(kThreads) hr_resample_any(const Launch<ResampleItem> launch) {
  const Assignment<ResampleItem> work = assignment(launch);
  const ResampleItem item = work.item;
  const auto [output, run] = line_run(item, work.thread_in_item());
  const Taps taps = taps_at(item.taps, item.outputs());
  for (int i = 0; i < run.count; ++i) {
    write(item.store, run.x_of(i), run.y_of(i),
          resample_pixel(item.input, item.dtype, item.vertical, taps, output, run.x_of(i), run.y_of(i)));
  }
}

}  // namespace headrace::cuda
