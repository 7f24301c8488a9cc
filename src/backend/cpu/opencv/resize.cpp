#include "backend/cpu/opencv/loops.hpp"

namespace headrace::cpu {
namespace {

using ops::opencv::Resize;
using ops::opencv::ResizePass;

// The taps of a pass for one output: where each reads, and its weight, in the order of the sum.
struct Tap {
  int index;
  float weight;
};

void append_taps(const ResizePass& op, const Format& in, int output, std::vector<Tap>& all) {
  const ResizePass::Taps taps = op.taps(output, in);
  const int last = (op.vertical != 0 ? in.size.height : in.size.width) - 1;
  for (int n = 0; n < taps.count; ++n) {
    const int k = op.nth_tap(n, taps);
    all.push_back({clamped(taps.first + k, 0, last), op.weight(taps, k)});
  }
}

void pass_across(const ResizePass& op, const RowJob& job) {
  std::vector<Tap> taps;
  std::vector<std::size_t> starts = {0};
  for (int x = job.region.x; x < right(job.region); ++x) {
    append_taps(op, job.in, x, taps);
    starts.push_back(taps.size());
  }
  make_rows<Pixel>(job, [&](int y, Pixel* out) {
    loop(0, job.region.width, [=, view = job.input, tap = taps.data(), start = starts.data()](int i) {
      Pixel sum;
      for (std::size_t n = start[i]; n < start[i + 1]; ++n) {
        const std::uint32_t word = word_at(view, tap[n].index, y);
#pragma GCC unroll 1  // Then the channels become one vector.
        for (int c = 0; c < kMaxChannels; ++c)
          sum.floats[c] += ops::opencv::level_of(word, c) * tap[n].weight;
      }
      out[i] = sum;
    });
  });
}

void pass_down(const ResizePass& op, const RowJob& job) {
  const int channels = job.in.channels();
  const int count = job.region.width * channels;
  const int in_floats = clamped(op.in_floats(job.in) - job.region.x * channels, 0, count);
  std::vector<Tap> taps;
  std::vector<float> float_sums(count);
  std::vector<std::uint32_t> whole_sums(count + kMaxChannels);
  float* const sums = float_sums.data();
  std::uint32_t* const wholes = whole_sums.data();
  make_rows<std::uint32_t>(job, [&](int y, std::uint32_t* out) {
    taps.clear();
    append_taps(op, job.in, y, taps);
    std::ranges::fill(float_sums, 0.0F);
    std::ranges::fill(whole_sums, 0);
    for (const Tap tap : taps) {
      const float* row = pointer_to<const float>(job.input.at(job.region.x, tap.index));
      loop(0, in_floats, [=](int i) { sums[i] += row[i] * tap.weight; });
      loop(in_floats, count, [=](int i) { wholes[i] += ResizePass::whole_product(row[i], tap.weight); });
    }
    loop(0, in_floats,
         [=, scale = op.scale()](int i) { wholes[i] = ResizePass::level_from(sums[i], scale); });
    loop(in_floats, count, [=](int i) { wholes[i] = ResizePass::level_from_whole(wholes[i]); });
    loop(0, job.region.width, [=](int i) {
      const std::uint32_t* levels = wholes + static_cast<std::ptrdiff_t>(i) * channels;
      out[i] = pack_bytes(levels[0], levels[1], levels[2], levels[3]);
    });
  });
}

}  // namespace

bool opencv_rows(const Resize& op, const RowJob& job) {
  if (!job.input.packed_u8) return false;
  const int width = job.region.width;
  Arrays<int, 4> columns(width);
  const std::array<int*, 4> across = columns.pointers();
  for (int i = 0; i < width; ++i) {
    const Resize::Taps taps = op.taps(0, job.region.x + i, job.in);
    across[0][i] = taps.first, across[1][i] = taps.second;
    across[2][i] = taps.first_weight, across[3][i] = taps.second_weight;
  }
  Arrays<std::uint32_t, 3> corners(width);
  make_rows<std::uint32_t>(job, [&, words = corners.pointers()](int y, std::uint32_t* out) {
    const Resize::Taps down = op.taps(1, y, job.in);
    const auto gather = [&](std::uint32_t* to, const int* from, int row) {
      loop(0, width, [=, view = job.input](int i) { to[i] = word_at(view, from[i], row); });
    };
    gather(out, across[0], down.first);
    if (!op.blends()) return;
    gather(words[0], across[1], down.first);
    gather(words[1], across[0], down.second);
    gather(words[2], across[1], down.second);
    const auto blend = [&](auto exact) {
      loop(0, width, [=](int i) {
        out[i] = Resize::blend(exact, out[i], words[0][i], words[1][i], words[2][i], across[2][i],
                               across[3][i], down.first_weight, down.second_weight);
      });
    };
    op.filter == Resize::Filter::ExactLinear ? blend(std::true_type{}) : blend(std::false_type{});
  });
  return true;
}

bool opencv_rows(const ResizePass& op, const RowJob& job) {
  const View& input = job.input;
  if (op.vertical == 0 && input.packed_u8) return pass_across(op, job), true;
  const bool is_dense =
      input.step_channel == sizeof(float) && input.step_x == input.channels * input.step_channel;
  if (op.vertical != 0 && is_dense && !job.store.is_float) return pass_down(op, job), true;
  return false;
}

bool opencv_rows(const ops::opencv::IppCubicPass& op, const RowJob& job) {
  make_rows<Pixel>(job, [&](int y, Pixel* out) {
    loop(0, job.region.width, [=](int i) { out[i] = op.sample(job.input, job.in, job.region.x + i, y); });
  });
  return true;
}

}  // namespace headrace::cpu
