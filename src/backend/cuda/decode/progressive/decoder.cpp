// The decoder of progressive JPEG. The host reads each file's markers, copies its scans without their stuffed
// zeros, and takes the walks that the batch would wait for. Kernels do the rest. They treat damage as libjpeg
// does, so they never give a load up.
#include "backend/cuda/decode/decoder.hpp"

#include <algorithm>

#include "backend/cuda/decode/progressive/estimates.hpp"
#include "backend/cuda/decode/progressive/items.hpp"
#include "codecs/jpeg/format.hpp"
#include "codecs/jpeg/progressive/upload.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

bool is_progressive_jpeg(const Source& source) {
  const EncodedFile* file = source.encoded();
  return file != nullptr && file->format == &jpeg::file_format() &&
         jpeg::header_of(*file).simple_progressive && file->bytes.size() <= jpeg::progressive::kLargestFile;
}

// What a part's files may need beyond their estimates, for scripts with many scans or restart markers.
std::size_t spare_scratch_bytes() {
  constexpr std::size_t kShare = 128;
  return static_cast<std::size_t>(get(Setting::ScratchBytes)) / kShare;
}

constexpr std::size_t kLoadItemBytes = 256;
static_assert(sizeof(ProgressiveItem) + (kMaxComponents + 1) * sizeof(WalkItem) + 5 * Commands::kAlignment <=
              kLoadItemBytes);

class ProgressiveDecoding final : public Decoding {
 public:
  ProgressiveDecoding(std::span<Load* const> loads, PinnedBuffer& memory) {
    entries_.reserve(loads.size());
    for (Load* load : loads) entries_.push_back({.load = load});
    parallel_for(entries_.size(), [this](std::size_t i) { read_script(entries_[i]); });
    share_walks(loads.front()->others);
    lay_out();
    staged_ = memory.reserve(upload_bytes_);
    for (const Entry& entry : entries_) {
      if (entry.upload) entry.upload->write_frame(staged_ + entry.upload_offset);
    }
    writing_.emplace(chains_.size(), [this](std::size_t i) {
      Chain& chain = chains_[i];
      chain.written = chain.entry->upload->write_chain(staged_ + chain.entry->upload_offset, chain.number);
    });
  }

  void finish_on_host() override {
    const TraceRange range("headrace: copy and walk progressive scans");
    writing_->wait();
    for (const Chain& chain : chains_) {
      if (!chain.written) chain.entry->refuse(kIrregular);
    }
  }

  std::size_t scratch_bytes() const override {
    return round_up(upload_bytes_ + work_bytes_, ScratchCursor::kAlignment);
  }

  bool is_lengthy() const override { return !chains_.empty() && chains_.back().on_gpu; }

  void start(ScratchCursor& cursor, Kernels& kernels, CUstream stream) override {
    uploaded_ = cursor.take(upload_bytes_ + work_bytes_);
    std::vector<ProgressiveItem> items;
    items.reserve(entries_.size());
    for (const Entry& entry : entries_) {
      if (entry.upload) items.push_back(item_of(entry));
    }
    std::vector<WalkItem> walks;
    for (const Chain& chain : chains_) {
      if (chain.on_gpu && chain.entry->upload) walks.push_back({job_of(*chain.entry), chain.number});
    }
    Commands commands({staged_, item_bytes_}, uploaded_);
    const Address uploaded = commands.put<ProgressiveItem>(items);
    commands.launch(Kernel::hr_build_scan_tables, items, uploaded,
                    [](const ProgressiveItem& item) { return item.ac_scan_count; });
    commands.launch(Kernel::hr_walk_scans, walks, commands.put<WalkItem>(walks),
                    [](const WalkItem&) { return 1; }, {0, kWalkThreads});
    commands.launch(Kernel::hr_gather_blocks, items, uploaded,
                    [](const ProgressiveItem& item) { return item.stop_tiles[item.component_count - 1]; },
                    {0, kTileBlocks});
    copy_to_gpu(uploaded_, staged_, upload_bytes_, stream);
    commands.queue(
        kernels, stream, [] {}, [] {});
  }

  std::optional<View> place(const Load& load, const Store& store, ScratchCursor& /*cursor*/) override {
    const Entry& entry = entries_[load.index];
    (load.stage->result >= 0 ? result_colours_ : scratch_colours_)
        .push_back({entry.upload->planes(job_of(entry).work), load.stage->region, store});
    return std::nullopt;
  }

  void launch_stores(Commands& commands, bool results) override {
    commands.launch_threads(Kernel::hr_colour, results ? result_colours_ : scratch_colours_,
                            [](const ColourItem& item) { return area(item.patches()); });
  }

 private:
  static constexpr const char* kIrregular = "its scans are irregular";

  struct Entry {
    void refuse(const char* reason) {
      load->refusal = reason;
      upload.reset();
    }

    Load* load;
    /// Nothing for a load that is refused.
    std::optional<jpeg::progressive::Upload> upload = std::nullopt;
    std::size_t upload_offset = 0;
    std::size_t work_offset = 0;
  };

  struct Chain {
    Entry* entry;
    int number;
    WalkCost cost;
    bool on_gpu = false;
    bool written = false;
  };

  static void read_script(Entry& entry) {
    const EncodedFile& file = *source_of(*entry.load->stage).encoded();
    const jpeg::Header& header = jpeg::header_of(file);
    auto script = jpeg::progressive::read_script(file.bytes, header);
    if (!script) return entry.refuse(kIrregular);
    entry.upload.emplace(file.bytes, header, std::move(*script), entry.load->stage->region);
  }

  void share_walks(std::size_t other_loads) {
    for (Entry& entry : entries_) {
      const int stop = entry.upload ? entry.upload->frame().component_count : jpeg::progressive::kDcChain;
      for (int chain = jpeg::progressive::kDcChain; chain < stop; ++chain)
        chains_.push_back({&entry, chain, walk_cost(*entry.upload, chain)});
    }
    std::ranges::sort(chains_, std::greater{}, [](const Chain& chain) { return chain.cost.gpu; });
    std::vector<WalkCost> costs(chains_.size());
    std::ranges::transform(chains_, costs.begin(), &Chain::cost);
    const std::size_t on_host = routing() == Routing::Gpu      ? 0
                                : routing() == Routing::Shared ? costs.size()
                                                               : chains_for_host(costs, other_loads);
    for (std::size_t i = 0; i < chains_.size(); ++i) {
      chains_[i].on_gpu = i >= on_host;
      chains_[i].entry->upload->place_walks(chains_[i].number, i < on_host);
    }
  }

  // The upload starts with the kernels' items.
  void lay_out() {
    upload_bytes_ = item_bytes_ = entries_.size() * kLoadItemBytes;
    std::size_t room = spare_scratch_bytes() + item_bytes_;
    for (Entry& entry : entries_) {
      if (!entry.upload) continue;
      room += progressive_scratch_bytes(*entry.load->stage);
      if (upload_bytes_ + work_bytes_ + entry.upload->bytes() + entry.upload->work_bytes() > room) {
        entry.refuse("it has too many scans for the scratch memory");
        continue;
      }
      entry.upload_offset = std::exchange(upload_bytes_, upload_bytes_ + entry.upload->bytes());
      entry.work_offset = std::exchange(work_bytes_, work_bytes_ + entry.upload->work_bytes());
    }
    std::erase_if(chains_, [](const Chain& chain) { return !chain.entry->upload; });
  }

  jpeg::progressive::Job job_of(const Entry& entry) const {
    return {uploaded_ + entry.upload_offset, uploaded_ + upload_bytes_ + entry.work_offset};
  }

  ProgressiveItem item_of(const Entry& entry) const {
    const jpeg::progressive::Frame& frame = entry.upload->frame();
    ProgressiveItem item{
        job_of(entry), frame.component_count, entry.upload->scan_count() - frame.dc_scan_count, {}};
    for (int c = 0, tiles = 0; c < frame.component_count; ++c)
      item.stop_tiles[c] = tiles += divide_up(static_cast<int>(area(frame.planes[c].blocks)), kTileBlocks);
    return item;
  }

  std::vector<Entry> entries_;
  /// The longest start first, since the part waits for them. The host's come before the GPU's.
  std::vector<Chain> chains_;
  std::size_t item_bytes_ = 0;
  std::size_t upload_bytes_ = 0;
  std::size_t work_bytes_ = 0;
  std::uint8_t* staged_ = nullptr;
  Address uploaded_ = 0;
  std::vector<ColourItem> scratch_colours_;
  std::vector<ColourItem> result_colours_;
  /// Last, so that its threads stop before the other members are destroyed.
  std::optional<BackgroundLoop> writing_;
};

class ProgressiveDecoder final : public Decoder {
 public:
  std::size_t scratch_bytes(const Stage& load) const override {
    return progressive_scratch_bytes(load) + kLoadItemBytes;
  }

  std::size_t part_overhead() const override { return spare_scratch_bytes() + ScratchCursor::kAlignment; }

  std::size_t item_bytes() const override { return sizeof(ColourItem); }

  std::unique_ptr<Decoding> stage(std::span<Load* const> loads, PinnedBuffer& memory,
                                  HeadStart* /*head_start*/) override {
    return std::make_unique<ProgressiveDecoding>(loads, memory);
  }
};

constexpr DecoderType kProgressiveDecoder{
    is_progressive_jpeg,
    [](int /*ordinal*/) -> std::unique_ptr<Decoder> { return std::make_unique<ProgressiveDecoder>(); },
    progressive_cost, /*may_give_up=*/false};

}  // namespace

const DecoderType& progressive_decoder() { return kProgressiveDecoder; }

}  // namespace headrace::cuda
