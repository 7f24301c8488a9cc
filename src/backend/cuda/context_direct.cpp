// Work that runs directly on tensors, on a context's lanes.
#include "backend/cuda/commands.hpp"
#include "backend/cuda/context.hpp"
#include "backend/cuda/direct/items.hpp"
#include "backend/cuda/encode/items.hpp"
#include "backend/cuda/memory/scratch_cursor.hpp"
#include "backend/direct_job.hpp"

namespace headrace::cuda {
namespace {

// A job's items. Their addresses in scratch memory are at first relative to `work`.
class DirectItems {
 public:
  explicit DirectItems(const DirectJob& job)
      : job_(job), work_bytes_(job.thumbnails * sizeof(direct::Thumbnail)) {
    for (const direct::Equalisation& item : job.equalisations) {
      equalisations_.emplace_back(item).tables = work_bytes_;
      work_bytes_ += static_cast<std::size_t>(item.tiles()) * direct::Equalisation::kLevels;
    }
    slice(job.histograms, histograms_);
    slice(job.extremes, extremes_);
    for (const direct::Canvas& canvas : job.canvases) paints_.push_back({canvas, {}, 0, 0});
    for (const direct::Layer& layer : job.layers) {
      paints_[layer.canvas].region = bounding(paints_[layer.canvas].region, layer.rect);
      if (layer.thumbnail >= 0) thumbnails_.push_back({job.canvases[layer.canvas], layer, 0});
    }
    std::erase_if(paints_, [](const PaintItem& item) { return is_empty(item.region); });
  }

  std::size_t work_bytes() const { return work_bytes_; }

  /// A list is uploaded once, and the indices of its items' first thread blocks at most twice.
  std::size_t item_bytes() const {
    const auto bytes = [](const auto&... lists) {
      return (... + (lists.size() * (sizeof(lists[0]) + 2 * sizeof(int)) + 3 * Commands::kAlignment));
    };
    return round_up(bytes(job_.copies, job_.conversions, equalisations_, job_.distortions, job_.bilaterals,
                          histograms_, extremes_, job_.suppressions, job_.layers, thumbnails_, paints_),
                    ScratchCursor::kAlignment);
  }

  void add_launches(Commands& commands, Address work) {
    const Address layers = commands.put<direct::Layer>(job_.layers);
    for (direct::Equalisation& item : equalisations_) item.tables += work;
    for (HistogramItem& item : histograms_) item.summaries += work;
    for (ExtremesItem& item : extremes_) item.summaries += work;
    for (ThumbnailItem& item : thumbnails_) item.thumbnails = work;
    for (PaintItem& item : paints_) item.layers = layers, item.thumbnails = work;

    const auto one = [](const auto& /*item*/) { return 1; };
    const auto slices = [](const auto& item) { return item.slices; };
    commands.launch(
        Kernel::hr_copy, job_.copies, commands.put<direct::Copy>(job_.copies),
        [](const direct::Copy& copy) { return divide_up<std::int64_t>(copy.units, kUnitsInCopyBlock); });
    commands.launch_threads(Kernel::hr_convert_yuv, job_.conversions,
                            [](const direct::YuvConversion& item) { return item.units(); });
    const Address equalisations = commands.put<direct::Equalisation>(equalisations_);
    commands.launch(Kernel::hr_clahe_tables, equalisations_, equalisations,
                    [](const direct::Equalisation& item) { return item.tiles(); });
    commands.launch(Kernel::hr_clahe_map, equalisations_, equalisations,
                    [](const direct::Equalisation& item) { return divide_up(item.units(), kThreads); });
    commands.launch(Kernel::hr_distort, job_.distortions, commands.put<direct::Distortion>(job_.distortions),
                    [](const direct::Distortion& item) {
                      const jpeg::McuGrid grid = item.grid();
                      return divide_up<std::int64_t>(area(grid.covering(whole(grid.size))),
                                                     mcus_in_tile(grid));
                    });
    commands.launch(Kernel::hr_bilateral, job_.bilaterals, commands.put<direct::Bilateral>(job_.bilaterals),
                    [](const direct::Bilateral& item) { return item.tiles(); });
    const Address histograms = commands.put<HistogramItem>(histograms_);
    commands.launch(Kernel::hr_count_slices, histograms_, histograms, slices);
    commands.launch(Kernel::hr_join_counts, histograms_, histograms, one);
    const Address extremes = commands.put<ExtremesItem>(extremes_);
    commands.launch(Kernel::hr_slice_extremes, extremes_, extremes, slices);
    commands.launch(Kernel::hr_place_extremes, extremes_, extremes, slices);
    commands.launch_threads(Kernel::hr_suppress, job_.suppressions,
                            [](const direct::Suppression& item) { return item.count(); });
    commands.launch(Kernel::hr_thumbnails, thumbnails_, commands.put<ThumbnailItem>(thumbnails_), one);
    commands.launch(Kernel::hr_paint, paints_, commands.put<PaintItem>(paints_),
                    [](const PaintItem& item) { return item.tiles(); });
  }

 private:
  template <class Operation, class Item>
  void slice(const std::vector<Operation>& operations, std::vector<Item>& items) {
    for (const Operation& operation : operations) {
      Item& item = items.emplace_back(Item::of(operation));
      item.summaries = work_bytes_;
      work_bytes_ += item.slices * sizeof(typename Item::Summary);
    }
  }

  const DirectJob& job_;
  std::size_t work_bytes_;
  std::vector<direct::Equalisation> equalisations_;
  std::vector<HistogramItem> histograms_;
  std::vector<ExtremesItem> extremes_;
  std::vector<ThumbnailItem> thumbnails_;
  std::vector<PaintItem> paints_;
};

}  // namespace

void Context::run_direct(const DirectJob& job) {
  const ContextScope scope(handles_.context());
  deferred_.drop_finished();
  DirectItems items(job);
  const std::size_t item_bytes = items.item_bytes();
  const std::size_t scratch_bytes = item_bytes + items.work_bytes();
  if (std::cmp_greater(scratch_bytes, get(Setting::ScratchBytes)))
    refuse("the batch is too large: {}", lacks_scratch(scratch_bytes));
  const std::shared_ptr<UserStream> stream = handles_.user_stream(as_handle<CUstream>(job.stream.handle()));
  const Event caller = stream->mark();
  const std::shared_ptr<Staging> staging = staging_.take();
  std::uint8_t* on_host = staging->items.reserve(item_bytes);

  std::unique_lock lock(queue_mutex_);
  Lane& lane = lanes_.take(scratch_bytes, lock);
  const auto mark_end = [&] {
    const Event end = lane.done = staging->done = handles_.mark(lane.stream);
    lock.unlock();
    finish(job.reads, job.writes, stream, {end});
  };
  try {
    Commands commands({on_host, item_bytes}, lane.scratch);
    items.add_launches(commands, lane.scratch + item_bytes);
    if (commands.size() > 0) copy_to_gpu(lane.scratch, on_host, commands.size(), lane.stream);
    wait_on_stream(lane.stream, caller);
    wait_for(job.reads, lane.stream);
    wait_for(job.writes, lane.stream);
    commands.queue(
        kernels_, lane.stream, [] {}, [] {});
  } catch (...) {
    mark_end();
    throw;
  }
  mark_end();
}

}  // namespace headrace::cuda
