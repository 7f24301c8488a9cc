// One pass of a separable filter, and the taps that it needs.
#include "backend/cuda/pixels/store.cuh"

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

/// A thread's taps and where its lines start.
struct Reading {
  Address lines[kLines];
  const std::int32_t* weights;
  int weight_step;
  int count;
};

template <int Channels>
HR_DEVICE void add_pixels(Reading reading, std::int64_t tap_step, ByteSum<Channels> (&sums)[kLines]) {
  HR_NO_UNROLL
  for (int k = 0; k < reading.count; ++k, reading.weights += reading.weight_step) {
    HR_UNROLL
    for (int i = 0; i < kLines; ++i) {
      sums[i].add(*pointer_to<const std::uint32_t>(reading.lines[i]), *reading.weights);
      reading.lines[i] += tap_step;
    }
  }
}

/// Where a row shrinks much, neighbouring threads read far apart, and each load costs a cache line.
/// So this loads the aligned quads that cover the taps, and gives the pixels beside those no weight.
template <int Channels>
HR_DEVICE void add_quads(const Reading& reading, ByteSum<Channels> (&sums)[kLines]) {
  HR_NO_UNROLL
  for (int k = -static_cast<int>(reading.lines[0] / 4 % kQuad); k < reading.count; k += kQuad) {
    int weights[kQuad];
    HR_UNROLL
    for (int j = 0; j < kQuad; ++j)
      weights[j] = k + j >= 0 && k + j < reading.count
                       ? reading.weights[std::int64_t{k + j} * reading.weight_step]
                       : 0;
    HR_UNROLL
    for (int i = 0; i < kLines; ++i) {
      const uint4 quad = *pointer_to<const uint4>(reading.lines[i] + 4 * k);
      sums[i].add(quad.x, weights[0]);
      sums[i].add(quad.y, weights[1]);
      sums[i].add(quad.z, weights[2]);
      sums[i].add(quad.w, weights[3]);
    }
  }
}

template <int Channels, bool Quads>
HR_DEVICE void filter_words(const ResampleItem& item, const LineRun& lines, std::uint32_t (&words)[kLines]) {
  const Run& run = lines.run;
  const View& in = item.input;
  const Taps taps = taps_at(item.taps, item.outputs());
  const Span span = taps.spans[lines.output];
  const std::int64_t line_step = run.step_x * in.step_x + run.step_y * in.step_y;
  Reading reading{{item.vertical ? in.at(run.x, span.first) : in.at(span.first, run.y)},
                  taps.weights + lines.output,
                  item.outputs(),
                  span.count};
  HR_UNROLL
  for (int i = 1; i < kLines; ++i) reading.lines[i] = reading.lines[i - 1] + (i < run.count ? line_step : 0);

  ByteSum<Channels> sums[kLines];
  if constexpr (Quads) {
    add_quads(reading, sums);
  } else {
    add_pixels(reading, item.vertical ? in.step_y : in.step_x, sums);
  }
  HR_UNROLL
  for (int i = 0; i < kLines; ++i) words[i] = sums[i].result();
}

template <bool Quads>
HR_DEVICE void resample_words(const Launch<ResampleItem>& launch) {
  const Assignment<ResampleItem> work = assignment(launch);
  const ResampleItem& item = work.item;
  const LineRun lines = line_run(item, work.thread_in_item());
  if (lines.run.count == 0) return;
  std::uint32_t words[kLines];
  item.input.channels <= 3 ? filter_words<3, Quads>(item, lines, words)
                           : filter_words<4, Quads>(item, lines, words);
  store_run(item.store, lines.run, words);
}

HR_KERNEL(kThreads) hr_taps(const Launch<TapsItem> launch) {
  const TapsItem item = own_item(launch);
  fill_taps(item.axis, item.outputs, item.is_float, taps_at(item.memory, item.outputs.count), thread(),
            kThreads);
}

/// For an input of packed uint8 pixels, which is what other stages make.
HR_KERNEL(kThreads, 4) hr_resample(const Launch<ResampleItem> launch) { resample_words<false>(launch); }

/// For many taps along rows of packed uint8 pixels.
HR_KERNEL(kThreads, 2) hr_resample_wide(const Launch<ResampleItem> launch) { resample_words<true>(launch); }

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
