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

class ProgressiveDecoding final : public Decoding {
 public:
  ProgressiveDecoding(std::span<Load* const> loads, PinnedBuffer& memory) {
    entries_.reserve(loads.size());
    for (Load* load : loads) entries_.push_back({.load = load});
    parallel_for(entries_.size(), [this](std::size_t i) { read_script(entries_[i]); });
    share_walks();
    lay_out();
    staged_ = memory.reserve(upload_bytes_);
    for (const Entry& entry : entries_) {
      if (!entry.load->refusal) entry.upload->write_frame(staged_ + entry.upload_offset);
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
      if (!chain.written) chain.entry->load->refusal = kIrregular;
    }
  }

  std::size_t scratch_bytes() const override {
    return round_up(upload_bytes_ + work_bytes_, ScratchCursor::kAlignment);
  }

  void upload(ScratchCursor& cursor, CUstream stream) override {
    uploaded_ = cursor.take(upload_bytes_ + work_bytes_);
    copy_to_gpu(uploaded_, staged_, upload_bytes_, stream);
  }

  std::optional<View> place(const Load& load, const Store& store, ScratchCursor& /*cursor*/) override {
    Entry& entry = entries_[load.index];
    entry.placed = true;
    (load.stage->result >= 0 ? result_colours_ : scratch_colours_)
        .push_back({entry.upload->planes(job_of(entry).work), load.stage->region, store});
    return std::nullopt;
  }

  void launch(Commands& commands, ScratchCursor& /*cursor*/) override {
    std::vector<ProgressiveItem> items;
    items.reserve(entries_.size());
    for (const Entry& entry : entries_) {
      if (entry.placed) items.push_back(item_of(entry));
    }
    std::vector<WalkItem> walks;
    for (const Chain& chain : chains_) {
      if (chain.on_gpu && chain.entry->placed) walks.push_back({job_of(*chain.entry), chain.number});
    }
    const Address uploaded = commands.put<ProgressiveItem>(items);
    commands.launch(Kernel::hr_build_scan_tables, items, uploaded,
                    [](const ProgressiveItem& item) { return item.ac_scan_count; });
    commands.launch(Kernel::hr_walk_scans, walks, commands.put<WalkItem>(walks),
                    [](const WalkItem&) { return 1; }, {0, kWalkThreads});
    commands.launch(Kernel::hr_gather_blocks, items, uploaded,
                    [](const ProgressiveItem& item) { return item.stop_tiles[item.component_count - 1]; },
                    {0, kTileBlocks});
  }

  void launch_stores(Commands& commands, bool results) override {
    commands.launch_threads(Kernel::hr_colour, results ? result_colours_ : scratch_colours_,
                            [](const ColourItem& item) { return area(item.patches()); });
  }

 private:
  static constexpr const char* kIrregular = "its scans are irregular";

  struct Entry {
    Load* load;
    std::optional<jpeg::progressive::Upload> upload = std::nullopt;
    std::size_t upload_offset = 0;
    std::size_t work_offset = 0;
    bool placed = false;
  };

  struct Chain {
    Entry* entry;
    int number;
    Cost cost;
    bool on_gpu = false;
    bool written = false;
  };

  static void read_script(Entry& entry) {
    const EncodedFile& file = *source_of(*entry.load->stage).encoded();
    const jpeg::Header& header = jpeg::header_of(file);
    auto script = jpeg::progressive::read_script(file.bytes, header);
    if (!script) {
      entry.load->refusal = kIrregular;
      return;
    }
    entry.upload.emplace(file.bytes, header, std::move(*script), entry.load->stage->region);
  }

  void share_walks() {
    std::vector<Cost> costs;
    for (Entry& entry : entries_) {
      for (int chain = jpeg::progressive::kDcChain;
           entry.upload && chain < entry.upload->frame().component_count; ++chain) {
        chains_.push_back(
            {&entry, chain, costs.emplace_back(walk_cost(*entry.upload, chain)), routing() == Routing::Gpu});
      }
    }
    if (routing() == Routing::ByCost) {
      for (const std::size_t i : sooner_on_gpu(costs, static_cast<double>(get(Setting::Threads))))
        chains_[i].on_gpu = true;
    }
    for (const Chain& chain : chains_) chain.entry->upload->place_walks(chain.number, !chain.on_gpu);
  }

  void lay_out() {
    std::size_t room = spare_scratch_bytes();
    for (Entry& entry : entries_) {
      if (!entry.upload) continue;
      room += progressive_scratch_bytes(*entry.load->stage);
      if (upload_bytes_ + work_bytes_ + entry.upload->bytes() + entry.upload->work_bytes() > room) {
        entry.load->refusal = "it has too many scans for the scratch memory";
        continue;
      }
      entry.upload_offset = std::exchange(upload_bytes_, upload_bytes_ + entry.upload->bytes());
      entry.work_offset = std::exchange(work_bytes_, work_bytes_ + entry.upload->work_bytes());
    }
    std::erase_if(chains_, [](const Chain& chain) { return chain.entry->load->refusal.has_value(); });
    std::ranges::sort(chains_, std::greater{}, [](const Chain& chain) {
      return std::pair(!chain.on_gpu, chain.on_gpu ? chain.cost.gpu_latency : chain.cost.host);
    });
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
  /// The host's, and then the GPU's. The longest of each start first, since the part waits for them.
  std::vector<Chain> chains_;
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
  std::size_t scratch_bytes(const Stage& load) const override { return progressive_scratch_bytes(load); }

  std::size_t part_overhead() const override { return spare_scratch_bytes() + ScratchCursor::kAlignment; }

  std::size_t item_bytes() const override {
    return sizeof(ColourItem) + sizeof(ProgressiveItem) +
           (kMaxComponents + 1) * (sizeof(WalkItem) + sizeof(int)) + 6 * Commands::kAlignment;
  }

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
