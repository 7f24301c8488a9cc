#include "backend/cpu/box_blur.hpp"

#include <algorithm>
#include <vector>

#include "backend/cpu/rows.hpp"
#include "core/thread_pool.hpp"

namespace headrace::cpu {
namespace {

// The compiler vectorises this loop.
void add_bytes(const std::uint32_t* words, std::vector<std::uint32_t>& sums) {
  const auto* __restrict bytes = reinterpret_cast<const std::uint8_t*>(words);
  std::uint32_t* __restrict out = sums.data();
  for (std::size_t i = 0, count = sums.size(); i < count; ++i) out[i] += bytes[i];
}

}  // namespace

void box_blur_rows(const ops::BoxPass& op, const Format& in, Rect region, const View& input,
                   const Store& store) {
  const auto [reach, inner, outer] = op.weights();
  const auto width = static_cast<std::size_t>(region.width);
  const int margin = op.vertical != 0 ? 0 : reach;
  std::vector<std::uint32_t> gathered(width + 2 * static_cast<std::size_t>(margin));
  std::vector<std::uint32_t> inner_sums(width * kMaxChannels);
  std::vector<std::uint32_t> outer_sums(inner_sums.size());
  std::vector<std::uint32_t> result(width);
  const auto row_at = [&, view = input](int y) -> const std::uint32_t* {
    y = clamped(y, 0, in.size.height - 1);
    if (margin == 0 && has_word_rows(view)) return pointer_to<const std::uint32_t>(view.at(region.x, y));
    int x = region.x - margin;
    const int last = in.size.width - 1;
    for (std::uint32_t& word : gathered) word = load(view, clamped(x++, 0, last), y).bytes;
    return gathered.data() + margin;
  };
  for (int y = region.y; y < bottom(region); ++y) {
    stop_if_dropped(y - region.y);
    std::fill(inner_sums.begin(), inner_sums.end(), 0);
    std::fill(outer_sums.begin(), outer_sums.end(), 0);
    const std::uint32_t* own = op.vertical != 0 ? nullptr : row_at(y);
    for (int k = -reach; k <= reach; ++k)
      add_bytes(own != nullptr ? own + k : row_at(y + k),
                k == -reach || k == reach ? outer_sums : inner_sums);
    auto* __restrict bytes = reinterpret_cast<std::uint8_t*>(result.data());
    const std::uint32_t* inners = inner_sums.data();
    const std::uint32_t* outers = outer_sums.data();
    for (std::size_t i = 0; i < width * kMaxChannels; ++i)
      bytes[i] = static_cast<std::uint8_t>(ops::BoxPass::level(inners[i] * inner + outers[i] * outer));
    store_row(store, region.x, y, result);
  }
}

}  // namespace headrace::cpu
