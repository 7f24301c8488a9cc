#include "backend/cpu/window_rank.hpp"

#include <algorithm>

#include "backend/cpu/opencv/loops.hpp"

namespace headrace::cpu {

bool rank_rows(const ops::cvcuda::WindowRank& op, const RowJob& job) {
  using Rank = ops::cvcuda::WindowRank::Rank;
  if (!has_word_rows(job.input) || area(whole(op.window)) > UINT8_MAX) return false;
  const int count = job.region.width * kMaxChannels;
  std::vector<std::uint8_t> row(count);
  std::vector<std::uint8_t> counts(count);
  make_rows<Pixel>(job, [&, best = row.data(), below = counts.data()](int y, Pixel* out) {
    const auto for_each_tap = [&](auto body) {
      op.for_each_tap([&](int i, int j) {
        const auto* taps = pointer_to<const std::uint8_t>(job.input.at(job.region.x + i, y + j));
        loop(0, count, [=](int k) { body(k, taps[k]); });
      });
    };
    std::ranges::fill(row, op.rank == Rank::Least ? 255 : 0);
    if (op.rank == Rank::Median) {
      for (int bit = 128; bit != 0; bit >>= 1) {
        std::ranges::fill(counts, 0);
        for_each_tap([=](int k, std::uint8_t tap) {
          below[k] += tap < static_cast<std::uint8_t>(best[k] | bit) ? 1 : 0;
        });
        loop(0, count, [=, half = op.window.width * op.window.height / 2](int k) {
          best[k] |= below[k] <= half ? bit : 0;
        });
      }
    } else if (op.rank == Rank::Least) {
      for_each_tap([=](int k, std::uint8_t tap) { best[k] = lesser(best[k], tap); });
    } else {
      for_each_tap([=](int k, std::uint8_t tap) { best[k] = greater(best[k], tap); });
    }
    for (int i = 0; i < job.region.width; ++i)
      std::copy_n(best + std::ptrdiff_t{i} * kMaxChannels, kMaxChannels, out[i].floats);
  });
  return true;
}

}  // namespace headrace::cpu
