// The decoder of PNG. The host checks each file's chunks and joins its stream, and kernels do the rest.
#include "backend/cuda/decode/decoder.hpp"

#include <algorithm>

#include "backend/cuda/decode/png/items.hpp"
#include "codecs/png/chunks.hpp"
#include "codecs/png/format.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

bool is_plain_png(const Source& source) {
  const EncodedFile* file = source.encoded();
  return file != nullptr && file->format == &png::file_format() && png::why_not_on_gpu(*file).empty();
}

// The items of one load, and the memory that they need.
struct PngJob {
  explicit PngJob(const Stage& load) : load(load), file(*source_of(load).encoded()) {
    const png::Header& header = png::header_of(file);
    unfilter.header = header;
    unfilter.region = load.region;
    inflate.stream_bytes = static_cast<std::uint32_t>(header.stream_bytes);
    inflate.row_bytes = unfilter.row_bytes = static_cast<std::uint32_t>(header.row_bytes(file.size.width));
    inflate.row_count = file.size.height;
  }

  std::size_t upload_bytes() const {
    return round_up<std::size_t>(inflate.stream_bytes, ScratchCursor::kAlignment);
  }
  std::size_t inflated_bytes() const { return std::size_t{inflate.row_bytes} * inflate.row_count; }

  /// The kernel writes only words, so pixels for any other store are copied there afterwards.
  bool stores_directly() const { return load.output.view.packed_u8; }

  void place(ScratchCursor& cursor) {
    inflate.rows = unfilter.rows = cursor.take(inflated_bytes() + UnfilterItem::kReadAhead);
    unfilter.last_row = cursor.take(unfilter.steps() * (kQuad * sizeof(std::uint32_t)));
    if (stores_directly()) return;
    unfilter.pixels = scratch_view(load.region, load.output.view.channels, load.is_float);
    unfilter.pixels.origin += cursor.take(scratch_bytes(unfilter.pixels, load.region));
  }

  const Stage& load;
  const EncodedFile& file;
  InflateItem inflate{};
  UnfilterItem unfilter{};
};

std::size_t png_scratch_bytes(PngJob job) {
  ScratchCursor cursor;
  job.place(cursor);
  return job.upload_bytes() + cursor.end();
}

// As measured on an H200 and its host, in microseconds.
Cost png_cost(const Stage& load) {
  const PngJob job(load);
  const double stream = job.inflate.stream_bytes;
  const auto inflated = static_cast<double>(job.inflated_bytes());
  const double steps = job.unfilter.steps();
  const double rows = bottom(load.region);
  const double turns = rows + steps * divide_up(bottom(load.region), kMostUnfilterThreads);
  const auto pixels = static_cast<double>(area(load.region));
  // Readers of data that hardly compresses are slow to fall in step.
  const double pace = stream > 0.85 * inflated ? 0.009 : 0.0013;
  const double chain = pace * stream + 0.0007 * inflated + 0.6 * turns + 0.002 * steps * rows;
  return {.host = 10 + 0.008 * stream + 0.0004 * inflated + 0.0008 * pixels,
          .gpu_latency = 70 + chain,
          .gpu_share = (30 + chain) / 132 + 0.00004 * stream};
}

class PngDecoding final : public Decoding {
 public:
  PngDecoding(std::span<Load* const> loads, PinnedBuffer& memory, InflateBuffers buffers)
      : buffers_(buffers) {
    entries_.reserve(loads.size());
    for (Load* load : loads) {
      Entry& entry = entries_.emplace_back(Entry{load, PngJob(*load->stage), upload_bytes_});
      upload_bytes_ += entry.job.upload_bytes();
      scratch_bytes_ += png_scratch_bytes(entry.job);
      largest_first_.push_back(&entry);
    }
    std::ranges::sort(largest_first_, std::greater{},
                      [](const Entry* entry) { return entry->job.inflate.stream_bytes; });
    staged_ = memory.reserve(upload_bytes_);
    loop_.emplace(loads.size(), [this](std::size_t i) { copy(*largest_first_[i]); });
  }

  void finish_on_host() override {
    const TraceRange range("headrace: copy streams");
    loop_->wait();
  }

  std::size_t scratch_bytes() const override { return scratch_bytes_; }

  void upload(ScratchCursor& cursor, CUstream stream) override {
    uploaded_ = cursor.take(upload_bytes_);
    copy_to_gpu(uploaded_, staged_, upload_bytes_, stream);
  }

  std::optional<View> place(const Load& load, const Store& store, ScratchCursor& cursor) override {
    Entry& entry = entries_[load.index];
    PngJob& job = entry.job;
    entry.is_placed = true;
    job.inflate.stream = uploaded_ + entry.offset;
    job.inflate.status = address_of(load.status);
    job.inflate.buffers = buffers_;
    job.unfilter.pixels = store.view;
    job.place(cursor);
    return job.stores_directly() ? std::nullopt : std::optional(job.unfilter.pixels);
  }

  void launch(Commands& commands, ScratchCursor& /*cursor*/) override {
    const auto shared = static_cast<unsigned>(sizeof(InflateShared) + buffers_.bytes());
    launch_each(commands, Kernel::hr_inflate, &PngJob::inflate, {0, kInflateThreads, shared, shared});
  }

  void launch_stores(Commands& commands, bool results) override {
    if (results) return;
    int rows = 0;
    for (const Entry& entry : entries_) rows = std::max(rows, bottom(entry.job.unfilter.region));
    constexpr int kWarpThreads = 32;
    const auto threads = static_cast<unsigned>(round_up(std::min(rows, kMostUnfilterThreads), kWarpThreads));
    constexpr unsigned kBytesForThread = std::size_t{2} * kQuad * sizeof(std::uint32_t);
    launch_each(commands, Kernel::hr_unfilter, &PngJob::unfilter, {0, threads, threads * kBytesForThread});
  }

 private:
  struct Entry {
    Load* load;
    PngJob job;
    /// Where its stream starts among the part's.
    std::size_t offset;
    bool is_placed = false;
  };

  void copy(const Entry& entry) const {
    if (png::flaw_of(entry.job.file).empty()) {
      const std::span to(staged_ + entry.offset, entry.job.upload_bytes());
      std::ranges::fill(to.subspan(png::StreamReader(entry.job.file)(to)), 0);
    } else {
      entry.load->refusal = "its chunks are irregular";
    }
  }

  template <class Item>
  void launch_each(Commands& commands, Kernel kernel, Item PngJob::*item, Grid grid) const {
    std::vector<Item> items;
    items.reserve(entries_.size());
    for (const Entry* entry : largest_first_) {
      if (entry->is_placed) items.push_back(entry->job.*item);
    }
    commands.launch(
        kernel, items, commands.put<Item>(items), [](const Item&) { return 1; }, grid);
  }

  InflateBuffers buffers_;
  std::vector<Entry> entries_;
  /// The order of the host's work and of the GPU's, since the part waits for the slowest file.
  std::vector<Entry*> largest_first_;
  std::size_t upload_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
  std::uint8_t* staged_ = nullptr;
  Address uploaded_ = 0;
  /// Last, so that its threads stop before the other members are destroyed.
  std::optional<BackgroundLoop> loop_;
};

class PngDecoder final : public Decoder {
 public:
  // At best the window holds any of zlib's blocks of a photo, and the tile all that a cell can index.
  explicit PngDecoder(int ordinal) {
    constexpr std::size_t kBlockBytes = 36 << 10;
    constexpr std::size_t kStaticBytes = 1024;
    int bytes = 0;
    check(
        driver().cuDeviceGetAttribute(&bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, ordinal),
        "read the GPU's properties");
    const std::size_t room = bytes - sizeof(InflateShared) - kStaticBytes;
    buffers_.window_words = std::min(room / 3, kBlockBytes) / 16 * 4;
    const std::size_t cells = (room - buffers_.window_bytes()) / sizeof(png::Cell);
    buffers_.tile_cells = std::min<std::size_t>(cells, png::kLiteralCell) / kInflateThreads * kInflateThreads;
  }

  std::size_t scratch_bytes(const Stage& load) const override { return png_scratch_bytes(PngJob(load)); }

  std::size_t item_bytes() const override {
    return sizeof(InflateItem) + sizeof(UnfilterItem) + sizeof(PointItem) + 4 * Commands::kAlignment;
  }

  std::unique_ptr<Decoding> stage(std::span<Load* const> loads, PinnedBuffer& memory,
                                  HeadStart* /*head_start*/) override {
    return std::make_unique<PngDecoding>(loads, memory, buffers_);
  }

 private:
  InflateBuffers buffers_{};
};

constexpr DecoderType kPngDecoder{
    is_plain_png,
    [](int ordinal) -> std::unique_ptr<Decoder> { return std::make_unique<PngDecoder>(ordinal); }, png_cost};

}  // namespace

const DecoderType& png_decoder() { return kPngDecoder; }

}  // namespace headrace::cuda
