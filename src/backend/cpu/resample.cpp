#include "backend/cpu/resample.hpp"

#include "backend/cpu/filter_rows.hpp"
#include "backend/cpu/rows.hpp"

namespace headrace::cpu {
namespace {

// `region` of a view of bytes as rows of words: the view itself, or a copy in `memory`.
View as_word_rows(const View& view, Rect region, std::vector<std::uint32_t>& memory) {
  if (has_word_rows(view)) return view;
  View rows = scratch_view(region, view.channels, false);
  memory.resize(scratch_bytes(rows, region) / 4);
  rows.origin += address_of(memory.data());
  for (int y = region.y; y < bottom(region); ++y) {
    for (int x = region.x; x < right(region); ++x)
      *pointer_to<std::uint32_t>(rows.at(x, y)) = load(view, x, y).bytes;
  }
  return rows;
}

}  // namespace

void resample(const ResampleWork& work, Rect region, const View& input, const Store& store) {
  const Span outputs = work.outputs(region);
  const int max_taps = work.axis.max_taps();
  std::vector<Span> spans(outputs.count);
  std::vector<std::int32_t> weights(spans.size() * max_taps * (store.real ? 2 : 1));
  const Taps taps{spans.data(), weights.data(), max_taps, 1};
  fill_taps(work.axis, outputs, store.real, taps, 0, 1);

  if (store.real) {
    for (int y = region.y; y < bottom(region); ++y) {
      for (int x = region.x; x < right(region); ++x) {
        const int i = (work.vertical ? y : x) - outputs.first;
        write(store, x, y, resample_pixel(input, work.dtype, work.vertical, taps, i, x, y));
      }
    }
    return;
  }

  const Span read = work.axis.needs(outputs);
  std::vector<std::uint32_t> copy;
  const View in = as_word_rows(input,
                               work.vertical ? Rect{region.x, read.first, region.width, read.count}
                                             : Rect{read.first, region.y, read.count, region.height},
                               copy);
  const bool direct = has_word_rows(store.view);
  std::vector<std::uint32_t> row(region.width);
  for (int y = region.y; y < bottom(region); ++y) {
    const std::span out(direct ? pointer_to<std::uint32_t>(store.view.at(region.x, y)) : row.data(),
                        row.size());
    if (work.vertical) {
      const auto i = static_cast<std::size_t>(y - region.y);
      filter_down(in.at(region.x, spans[i].first), in.step_y,
                  std::span(weights).subspan(i * max_taps, spans[i].count), out);
    } else {
      filter_across(in.at(0, y), taps, out);
    }
    if (!direct) store_row(store, region.x, y, row);
  }
}

}  // namespace headrace::cpu
