#include "backend/cpu/resample.hpp"

#include <algorithm>

#include "backend/cpu/filter_rows.hpp"
#include "backend/cpu/rows.hpp"
#include "core/storage.hpp"
#include "core/thread_pool.hpp"

namespace headrace::cpu {
namespace {

// A pass makes this many rows at a time: as many as the widest vector has words.
constexpr int kStripRows = 16;

// Uninitialised rows, from the start of a cache line.
class RowBuffer {
 public:
  explicit RowBuffer(Size size)
      : step_(std::int64_t{4} * size.width), memory_(allocate_on_host(step_ * size.height)) {}

  /// The rows, numbered from `first`.
  WordRows rows(int first = 0) const {
    return {memory_->address() - static_cast<Address>(first * step_), step_};
  }

 private:
  std::int64_t step_;
  std::shared_ptr<Storage> memory_;
};

// As store_row(), but a mirrored row is reversed first, since memory is quicker to write upwards.
void store_ascending(Store store, int x, int y, std::span<std::uint32_t> words) {
  if (store.view.step_x < 0) {
    std::ranges::reverse(words);
    store.view.step_x = -store.view.step_x;
    x = 1 - x - static_cast<int>(words.size());
  }
  store_row(store, x, y, words);
}

// Has `make(y, height, out)` fill each strip of `region`, in place where the store allows that.
template <class Make>
void store_strips(const Store& store, Rect region, Make make) {
  const bool direct = has_word_rows(store.view);
  const RowBuffer strip({region.width, direct ? 0 : kStripRows});
  for (int y = region.y; y < bottom(region); y += kStripRows) {
    const int height = std::min(kStripRows, bottom(region) - y);
    const WordRows out = direct ? WordRows{store.view.at(region.x, y), store.view.step_y} : strip.rows();
    make(y, height, out);
    for (int i = 0; i < height && !direct; ++i)
      store_ascending(store, region.x, y + i, std::span(out[i], region.width));
  }
}

void filter_down(const View& in, const Taps& taps, Rect region, const Store& store) {
  store_strips(store, region, [&](int y, int height, WordRows out) {
    const int i = y - region.y;
    const Taps rest{taps.spans + i, taps.weights + taps.index(i, 0), taps.output_step, 1};
    filter_rows({in.at(region.x, 0), in.step_y}, rest, in.channels, {region.width, height}, out);
  });
}

// Neighbours in a row have different taps, but those in a column share them. So each strip is turned on its
// side, where a column is one vector, and filtered as rows are.
void filter_across(const View& in, Span read, const Taps& taps, Rect region, const Store& store) {
  const RowBuffer columns({kStripRows, read.count});
  const RowBuffer filtered({kStripRows, region.width});
  store_strips(store, region, [&](int y, int height, WordRows out) {
    transpose({in.at(read.first, y), in.step_y}, {read.count, height}, columns.rows());
    // A strip with fewer rows is still filtered at full height, which is faster than scalar code. So its
    // unused rows must be initialised.
    for (int x = 0; x < read.count && height < kStripRows; ++x)
      std::fill_n(columns.rows()[x] + height, kStripRows - height, 0);
    filter_rows(columns.rows(read.first), taps, in.channels, {kStripRows, region.width}, filtered.rows());
    transpose(filtered.rows(), {height, region.width}, out);
  });
}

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
  std::vector<std::int32_t> weights(spans.size() * max_taps * (store.is_float ? 2 : 1));
  const Taps taps{spans.data(), weights.data(), max_taps, 1};
  fill_taps(work.axis, outputs, store.is_float, taps, 0, 1);

  if (store.is_float) {
    for (int y = region.y; y < bottom(region); ++y) {
      stop_if_dropped(y - region.y);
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
  if (work.vertical) return filter_down(in, taps, region, store);
  filter_across(in, read, taps, region, store);
}

}  // namespace headrace::cpu
