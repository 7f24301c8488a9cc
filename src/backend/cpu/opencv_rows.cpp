#include "backend/cpu/opencv_rows.hpp"

#include <vector>

namespace headrace::cpu {
namespace {

namespace cv = ops::opencv;
using Words = std::vector<std::uint32_t>;

std::uint32_t word_at(const View& view, int x, int y) {
  return *pointer_to<const std::uint32_t>(view.at(x, y));
}

// The four taps of each pixel in a row. Loading them first leaves a loop of nothing but arithmetic.
struct Corners {
  explicit Corners(int width) : a(width), b(width), c(width), d(width) {}
  Words a, b, c, d;
};

template <class Warp>
void warp_rows(const Warp op, const RowJob job) {
  const int width = job.region.width;
  Corners taps(width);
  std::vector<float> first(width), second(width);
  make_rows<std::uint32_t>(job, [&, op, job, width](int y, std::uint32_t* __restrict out) {
    const cv::Sampler& sampler = op.sampler;
    const std::uint32_t fill = pixel_of(sampler.fill, job.in).bytes;
    const auto tap = [&](int x, int y) {
      if (contains(whole(job.in.size), x, y)) return word_at(job.input, x, y);
      return sampler.border == Border::Constant
                 ? fill
                 : load_anywhere(job.input, job.in, x, y, sampler.border, sampler.fill).bytes;
    };
    for (int i = 0; i < width; ++i) {
      const auto [across, down, down_first] = op.spot(job.region.x + i, y, job.in);
      out[i] = tap(across.index, down.index);
      if (sampler.linear == 0) continue;
      (down_first ? taps.c : taps.b)[i] = tap(across.index + 1, down.index);
      (down_first ? taps.b : taps.c)[i] = tap(across.index, down.index + 1);
      taps.d[i] = tap(across.index + 1, down.index + 1);
      first[i] = (down_first ? down : across).fraction;
      second[i] = (down_first ? across : down).fraction;
    }
    const auto blend = [&](cv::Precision precision) {
      for (int i = 0; i < width; ++i)
        out[i] = cv::Sampler::blend(precision, out[i], taps.b[i], taps.c[i], taps.d[i], first[i], second[i]);
    };
    if (sampler.linear == 0) return;
    if (sampler.precision == cv::Precision::Fused) return blend(cv::Precision::Fused);
    sampler.precision == cv::Precision::Fixed ? blend(cv::Precision::Fixed) : blend(cv::Precision::Float);
  });
}

}  // namespace

void opencv_rows(const cv::Resize& op, const RowJob& job) {
  const int width = job.region.width;
  std::vector<int> left(width), right(width), left_weight(width), right_weight(width);
  for (int i = 0; i < width; ++i) {
    const cv::Resize::Taps taps = op.taps(0, job.region.x + i, job.in);
    left[i] = taps.first, right[i] = taps.second;
    left_weight[i] = taps.first_weight, right_weight[i] = taps.second_weight;
  }
  Corners taps(width);
  make_rows<std::uint32_t>(job, [&, view = job.input, width](int y, std::uint32_t* __restrict out) {
    const cv::Resize::Taps down = op.taps(1, y, job.in);
    for (int i = 0; i < width; ++i) out[i] = word_at(view, left[i], down.first);
    if (!op.blends()) return;
    for (int i = 0; i < width; ++i) {
      taps.b[i] = word_at(view, right[i], down.first);
      taps.c[i] = word_at(view, left[i], down.second);
      taps.d[i] = word_at(view, right[i], down.second);
    }
    const auto blend = [&](bool exact) {
      for (int i = 0; i < width; ++i) {
        out[i] = cv::Resize::blend(exact, out[i], taps.b[i], taps.c[i], taps.d[i], left_weight[i],
                                   right_weight[i], down.first_weight, down.second_weight);
      }
    };
    op.filter == cv::Resize::Filter::ExactLinear ? blend(true) : blend(false);
  });
}

void opencv_rows(const cv::ResizePass& op, const RowJob& job) {
  struct Line {
    int first, count;
    std::size_t weights;
  };
  const Rect region = job.region;
  std::vector<Line> lines;
  std::vector<float> weights;
  for (int i = 0; i < (op.vertical != 0 ? region.height : region.width); ++i) {
    const cv::ResizePass::Taps taps = op.taps((op.vertical != 0 ? region.y : region.x) + i, job.in);
    lines.push_back({taps.first, taps.count, weights.size()});
    for (int k = 0; k < taps.count; ++k) weights.push_back(op.weight(taps, k));
  }
  make_rows<Pixel>(job, [&, op, job, region](int y, Pixel* __restrict out) {
    for (int i = 0; i < region.width; ++i) {
      const Line line = lines[op.vertical != 0 ? y - region.y : i];
      out[i] = op.weighed(job.input, job.in, region.x + i, y, line.first, line.count,
                          [&](int k) { return weights[line.weights + k]; });
    }
  });
}

void opencv_rows(const cv::Warp& op, const RowJob& job) { warp_rows(op, job); }
void opencv_rows(const cv::IppScale& op, const RowJob& job) { warp_rows(op, job); }
void opencv_rows(const cv::IppAffine& op, const RowJob& job) { warp_rows(op, job); }

void opencv_rows(const cv::Filter& op, const RowJob& job) {
  const Rect region = job.region;
  const int channels = job.input.channels;
  const int count = region.width * kMaxChannels;
  // The sums are in the order of a row's bytes, so those that are fused come first.
  const auto fused = static_cast<int>(clamped<std::int64_t>(
      std::int64_t{op.fused / channels - region.x} * kMaxChannels + op.fused % channels, 0, count));
  // The rows under the kernel, in a ring.
  const std::size_t length = static_cast<std::size_t>(region.width + op.kernel.width - 1) * kMaxChannels;
  std::vector<float> ring(length * op.kernel.height), sums(count), black(length);
  const auto row = [&](int y, int j) {
    return std::span(ring).subspan((y - region.y + j) % op.kernel.height * length, length);
  };
  make_rows<Pixel>(job, [&](int y, Pixel* out) {
    for (int j = y == region.y ? 0 : op.kernel.height - 1; j < op.kernel.height; ++j)
      load_floats(job, op.border, region.x - op.anchor_x, y + j - op.anchor_y, row(y, j));
    std::ranges::fill(sums, op.delta);
    for (int j = op.mirrored != 0 ? op.anchor_y : 0; j < op.kernel.height; ++j) {
      const float* opposite =
          op.mirrored != 0 && j != op.anchor_y ? row(y, 2 * op.anchor_y - j).data() : black.data();
      for (int i = 0; i < op.kernel.width; ++i) {
        const float weight = *pointer_to<const float>(job.other.at(i, j));
        const float* own = &row(y, j)[static_cast<std::size_t>(i) * kMaxChannels];
        float* __restrict sum = sums.data();
        for (int k = 0; k < fused; ++k) sum[k] = cv::multiply_add(true, own[k] + opposite[k], weight, sum[k]);
        for (int k = fused; k < count; ++k)
          sum[k] = cv::multiply_add(false, own[k] + opposite[k], weight, sum[k]);
      }
    }
    for (int i = 0; i < region.width; ++i) {
      std::copy_n(&sums[static_cast<std::size_t>(i) * kMaxChannels], kMaxChannels, out[i].floats);
      if (!job.store.is_float) out[i].bytes = op.bytes_of(out[i], (region.x + i) * channels);
    }
  });
}

void opencv_row(const cv::Hues& op, const Format& in, int x, std::span<std::uint32_t> row) {
  run_natively([=] {
    const auto convert = [&](cv::Hues::Conversion conversion, int fused, std::span<std::uint32_t> words,
                             bool left_over) {
      const cv::Hues known{{}, conversion, fused};
      for (std::uint32_t& word : words) word = known.converted(word, left_over);
    };
    const auto count =
        static_cast<std::size_t>(clamped<std::int64_t>(op.in_vectors(in) - x, 0, std::ssize(row)));
    if (op.conversion == cv::Hues::Conversion::ToHsv)
      return convert(cv::Hues::Conversion::ToHsv, 0, row, false);
    if (op.conversion == cv::Hues::Conversion::FromHsv && op.fused != 0) {
      convert(cv::Hues::Conversion::FromHsv, 1, row.first(count), false);
    } else {
      convert(op.conversion, op.fused, row.first(count), false);
    }
    convert(op.conversion, op.fused, row.subspan(count), true);
  });
}

}  // namespace headrace::cpu
