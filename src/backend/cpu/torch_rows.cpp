#include "backend/cpu/torch_rows.hpp"

namespace headrace::cpu {
namespace {

using Floats = std::vector<float>;

// Adds a share of `row` to `sums`.
void add_share(std::span<float> sums, const float* __restrict row, float share, bool fused) {
  float* __restrict out = sums.data();
  if (fused) {
    for (std::size_t i = 0; i < sums.size(); ++i) out[i] = fmaf(row[i], share, out[i]);
  } else {
    for (std::size_t i = 0; i < sums.size(); ++i) out[i] += row[i] * share;
  }
}

// The last `count` rows of the input that were asked for, as four floats for each pixel.
class FloatRows {
 public:
  FloatRows(const RowJob& job, int x, int width, int count)
      : job_(job), x_(x), rows_(count, Floats(std::size_t{kMaxChannels} * width)), held_(count, INT32_MIN) {}

  const float* operator[](int y) {
    const std::size_t slot = static_cast<std::size_t>(y + std::ssize(rows_)) % rows_.size();
    if (std::exchange(held_[slot], y) != y) load_floats(job_, Border::Reflect, x_, y, rows_[slot]);
    return rows_[slot].data();
  }

 private:
  const RowJob& job_;
  int x_;
  std::vector<Floats> rows_;
  std::vector<int> held_;
};

// Makes each row from the sums that `add(y, sums)` leaves.
void sum_rows(const RowJob& job, float start, bool makes_bytes, auto add) {
  Floats sums(std::size_t{kMaxChannels} * job.region.width);
  make_rows<Pixel>(job, [&](int y, Pixel* out) {
    std::ranges::fill(sums, start);
    add(y, std::span(sums));
    for (int i = 0; i < job.region.width; ++i) {
      std::copy_n(sums.data() + std::ptrdiff_t{kMaxChannels} * i, kMaxChannels, out[i].floats);
      if (makes_bytes) out[i] = with_bytes(out[i]);
    }
  });
}

// These operations call fmaf() and floorf() for every pixel, so they gain most by running natively.
template <class Warp>
void sample_rows(const Warp& op, const RowJob& job) {
  make_rows<Pixel>(job, [&](int y, Pixel* out) {
    const auto sample = [&, op, other = job.other, region = job.region](const View input, const Format in) {
      for (int i = 0; i < region.width; ++i) out[i] = sample_at(op, input, in, other, region.x + i, y);
    };
    View input = job.input;
    Format in = job.in;
    // Each branch sets what it knows, so that its loop does not ask again.
    if (input.packed_u8 && !in.in_floats()) {
      input.packed_u8 = true, in.dtype = DType::UInt8, in.wide = false;
      sample(input, in);
    } else if (input.dtype == DType::Float32 && in.dtype == DType::Float32 && input.channels == 3) {
      input.packed_u8 = false, input.dtype = in.dtype = DType::Float32, input.channels = 3, in.wide = false;
      sample(input, in);
    } else {
      sample(input, in);
    }
  });
}

}  // namespace

void torch_rows(const ops::ResizeBilinear& op, const RowJob& job) { sample_rows(op, job); }
void torch_rows(const ops::GridWarp& op, const RowJob& job) { sample_rows(op, job); }
void torch_rows(const ops::GridSample& op, const RowJob& job) { sample_rows(op, job); }

void torch_rows(const ops::Convolve& op, const RowJob& job) {
  const auto [width, height] = op.kernel;
  FloatRows rows(job, job.region.x - width / 2, job.region.width + width - 1, height);
  sum_rows(job, 0, !job.in.is_float(), [&, width = width, height = height](int y, std::span<float> sums) {
    for (int j = 0; j < height; ++j) {
      const float* row = rows[y + j - height / 2];
      for (int i = 0; i < width; ++i, row += kMaxChannels)
        add_share(sums, row, *pointer_to<const float>(job.other.at(i, j)), true);
    }
  });
}

void torch_rows(const ops::ResizePass& op, const RowJob& job) {
  struct Term {
    int source;
    float share;
    bool fused;
  };
  const bool vertical = op.vertical != 0;
  std::vector<std::vector<Term>> outputs(vertical ? job.region.height : job.region.width);
  int index = vertical ? job.region.y : job.region.x;
  int most = 1;
  for (std::vector<Term>& terms : outputs) {
    const ops::ResizePass::Taps taps = op.taps(index++, job.in);
    for (int k = 0; k < taps.count; ++k)
      terms.push_back(
          {op.source(taps, op.tap_at(k), job.in), op.weight(taps, op.tap_at(k)), op.fuses(taps, k)});
    most = std::max(most, taps.count);
  }
  const Rect read = op.needs(job.region, job.in);
  FloatRows rows(job, read.x, read.width, vertical ? most : 1);
  // Adding to -0 changes no number, not even its sign.
  sum_rows(job, -0.0F, false, [&](int y, std::span<float> sums) {
    if (vertical) {
      for (const Term& term : outputs[y - job.region.y])
        add_share(sums, rows[term.source], term.share, term.fused);
      return;
    }
    const float* row = rows[y];
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      for (const Term& term : outputs[i]) {
        add_share(sums.subspan(i * kMaxChannels, kMaxChannels),
                  row + std::ptrdiff_t{kMaxChannels} * (term.source - read.x), term.share, term.fused);
      }
    }
  });
}

}  // namespace headrace::cpu
