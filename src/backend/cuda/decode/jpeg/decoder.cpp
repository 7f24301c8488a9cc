// The decoder of baseline JPEG. The host copies each scan without its stuffed zeros, unless the GPU can fetch
// it from a loader's ring, and kernels do the rest.
#include "backend/cuda/decode/decoder.hpp"

#include <algorithm>

#include "backend/cuda/decode/jpeg/job.hpp"
#include "backend/cuda/decode/jpeg/launches.hpp"
#include "backend/cuda/decode/jpeg/locked_scans.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

bool is_baseline_jpeg(const Source& source) {
  // Bit positions are 32 bits wide, and restart markers can make a scan grow.
  constexpr std::size_t kLargestFile = std::size_t{256} << 20;
  const EncodedFile* file = source.encoded();
  if (file == nullptr || file->format != &jpeg::file_format()) return false;
  const jpeg::Header& header = jpeg::header_of(*file);
  return header.simple && file->bytes.size() <= kLargestFile && header.segments_fit(file->bytes.size());
}

class JpegDecoding final : public Decoding {
 public:
  /// It copies the scans itself, unless `early` has them all.
  JpegDecoding(std::span<Load* const> loads, PinnedBuffer& memory, ScanCopies* early, std::size_t most_spans)
      : copies_(early), most_spans_(most_spans) {
    entries_.reserve(loads.size());
    for (Load* load : loads) entries_.emplace_back(*load);
    if (early != nullptr && find_uploads()) {
      memory.pass();
      return;
    }
    std::vector<ScanUpload> uploads;
    uploads.reserve(entries_.size());
    for (const Entry& entry : entries_) uploads.emplace_back(entry.job.file(), entry.load->locked != nullptr);
    copies_ = &own_copies_.emplace(std::move(uploads), memory);
    find_uploads();
  }

  bool suppose_none_refused() override {
    arrange();
    return is_supposed_ = true;
  }

  bool upload_while_staging(CUstream stream) override {
    // A copy of this size takes the bus far longer than it takes us to queue it.
    constexpr std::size_t kLeastBytes = std::size_t{3} << 20;
    const TraceRange range("headrace: copy and upload scans");
    while (!is_all_staged() && copies_->take_one()) upload_staged(kLeastBytes, stream);
    if (!is_all_staged()) copies_->wait(/*keep_cache=*/false);
    upload_staged(0, stream);
    return layout_.sent == layout_.ordered.size();
  }

  void finish_on_host() override {
    copies_->wait(/*keep_cache=*/!own_copies_);
    for (Entry& entry : entries_) {
      if (entry.upload->state() != ScanUpload::State::Regular) entry.load->refusal = "its scan is irregular";
    }
    arrange();
    is_supposed_ = false;
  }

  std::size_t scratch_bytes() const override {
    return layout_.staged_bytes + layout_.locked.scratch_bytes() + layout_.work_bytes +
           spans() * sizeof(SpanMap);
  }

  void upload(ScratchCursor& cursor, CUstream stream) override {
    layout_.locked.upload(cursor, stream);
    layout_.uploaded = cursor.take(layout_.staged_bytes);
    if (!is_supposed_) upload_staged(0, stream);
    layout_.scans.reserve(entries_.size());
  }

  std::optional<View> place(const Load& load, const Store& store, ScratchCursor& cursor) override {
    const Entry& entry = entries_[load.index];
    std::vector<ColourItem>& colours =
        load.stage->result >= 0 ? layout_.result_colours : layout_.scratch_colours;
    if (colours.empty()) colours.reserve(entries_.size());
    ColourItem& colour = colours.emplace_back(ColourItem{{}, load.stage->region, store});
    Scan& scan = layout_.scans.emplace_back();
    entry.job.place(*entry.upload, layout_.uploaded + entry.offset, cursor, scan, colour.planes);
    if (entry.upload->is_in_place)
      layout_.locked.place(entry.job.file(), entry.locked_offset, scan.words, cursor);
    return std::nullopt;
  }

  void launch(Commands& commands, ScratchCursor& cursor) override {
    layout_.locked.launch(commands);
    launch_decoding(commands, cursor, layout_.scans, spans());
  }

  void launch_stores(Commands& commands, bool results) override {
    commands.launch_threads(Kernel::hr_colour, results ? layout_.result_colours : layout_.scratch_colours,
                            [](const ColourItem& item) { return area(item.patches()); });
  }

 private:
  struct Entry {
    explicit Entry(Load& load) : load(&load), job(*source_of(*load.stage).encoded(), load.stage->region) {}

    Load* load;
    JpegJob job;
    const ScanUpload* upload = nullptr;
    /// Where its upload starts among the part's.
    std::size_t offset = 0;
    /// Where its scan starts among those that are fetched in place.
    std::size_t locked_offset = 0;
  };

  /// All that depends on which loads are refused.
  struct Layout {
    /// The other entries, as their uploads lie in page-locked memory. The first `staged` are known to be
    /// ready, and the first `sent` are on their way.
    std::vector<const Entry*> ordered;
    std::size_t staged = 0;
    std::size_t sent = 0;
    std::size_t staged_bytes = 0;
    std::size_t scan_bytes = 0;
    std::size_t work_bytes = 0;
    LockedScans locked;

    Address uploaded = 0;
    std::vector<Scan> scans;
    std::vector<ColourItem> scratch_colours;
    std::vector<ColourItem> result_colours;
  };

  bool find_uploads() {
    return std::ranges::all_of(
        entries_, [&](Entry& entry) { return (entry.upload = copies_->find(&entry.job.file())) != nullptr; });
  }

  void arrange() {
    layout_ = {};
    std::vector<std::pair<const std::uint8_t*, Entry*>> staged;
    std::vector<std::pair<const std::uint8_t*, Entry*>> in_place;
    staged.reserve(entries_.size());
    for (Entry& entry : entries_) {
      if (entry.load->refusal) continue;
      staged.emplace_back(entry.upload->host, &entry);
      if (entry.upload->is_in_place) in_place.emplace_back(entry.job.file().bytes.data(), &entry);
    }
    std::ranges::sort(staged);
    std::ranges::sort(in_place);
    layout_.ordered.reserve(staged.size());
    for (const auto& [host, entry] : staged) {
      layout_.ordered.push_back(entry);
      entry->offset = std::exchange(layout_.staged_bytes, layout_.staged_bytes + entry->upload->bytes);
      layout_.scan_bytes += entry->upload->capacity;
      layout_.work_bytes += entry->job.work_bytes(*entry->upload);
    }
    for (const auto& [bytes, entry] : in_place)
      entry->locked_offset = layout_.locked.add(entry->job.file(), *entry->load->locked);
  }

  std::size_t spans() const {
    return std::min(most_spans_,
                    divide_up<std::size_t>(layout_.scan_bytes, kShortestSpan * jpeg::kPieceBits / 8));
  }

  bool is_all_staged() {
    const auto& ordered = layout_.ordered;
    while (layout_.staged < ordered.size() &&
           ordered[layout_.staged]->upload->state() == ScanUpload::State::Regular)
      ++layout_.staged;
    return layout_.staged == ordered.size();
  }

  // Uploads that are neighbours in page-locked memory, as nearly all are, share one copy to the GPU.
  void upload_staged(std::size_t least_bytes, CUstream stream) {
    is_all_staged();
    const auto ready = std::span(layout_.ordered).subspan(layout_.sent, layout_.staged - layout_.sent);
    if (ready.empty() || ready.back()->offset - ready.front()->offset < least_bytes) return;
    for (auto next = ready.begin(); next != ready.end();) {
      const Entry& first = **next;
      std::size_t bytes = 0;
      for (; next != ready.end() && (*next)->upload->host == first.upload->host + bytes; ++next)
        bytes += (*next)->upload->bytes;
      copy_to_gpu(layout_.uploaded + first.offset, first.upload->host, bytes, stream);
    }
    layout_.sent = layout_.staged;
  }

  std::vector<Entry> entries_;
  ScanCopies* copies_;
  std::optional<ScanCopies> own_copies_;
  std::size_t most_spans_;
  bool is_supposed_ = false;
  Layout layout_;
};

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(int ordinal) : span_blocks_(span_blocks_of(ordinal)) {}

  std::size_t scratch_bytes(const Stage& load) const override {
    const EncodedFile& file = *source_of(load).encoded();
    const ScanUpload upload(file);
    return upload.bytes + JpegJob(file, load.region).work_bytes(upload) +
           (file.may_be_read_in_place() ? LockedScans::scratch_bytes(file) : 0);
  }

  std::size_t part_overhead() const override { return most_spans() * sizeof(SpanMap); }

  std::size_t item_bytes() const override {
    return sizeof(ColourItem) + kScanItemBytes + LockedScans::kItemBytes;
  }

  std::unique_ptr<HeadStart> start_on(std::span<const Source* const> sources,
                                      const std::function<PinnedBuffer&()>& memory) override {
    // A larger job is copied part by part, which needs less page-locked memory. A loader's job
    // will probably need no copy.
    constexpr std::size_t kMostBytes = std::size_t{128} << 20;
    std::vector<ScanUpload> uploads;
    uploads.reserve(sources.size());
    std::size_t bytes = 0;
    for (const Source* source : sources) {
      bytes += uploads.emplace_back(*source->encoded()).bytes;
      if (bytes > kMostBytes || source->encoded()->may_be_read_in_place()) return nullptr;
    }
    return std::make_unique<ScanCopies>(std::move(uploads), memory());
  }

  std::unique_ptr<Decoding> stage(std::span<Load* const> loads, PinnedBuffer& memory,
                                  HeadStart* head_start) override {
    return std::make_unique<JpegDecoding>(loads, memory, static_cast<ScanCopies*>(head_start), most_spans());
  }

 private:
  // As many spans as fill the GPU, unless their maps would take much of a small scratch limit.
  std::size_t most_spans() const {
    constexpr std::size_t kShare = 64;
    return std::min(span_blocks_,
                    static_cast<std::size_t>(get(Setting::ScratchBytes)) / kShare / sizeof(SpanMap));
  }

  std::size_t span_blocks_;
};

constexpr DecoderType kJpegDecoder{is_baseline_jpeg, [](int ordinal) -> std::unique_ptr<Decoder> {
                                     return std::make_unique<JpegDecoder>(ordinal);
                                   }};

}  // namespace

const DecoderType& jpeg_decoder() { return kJpegDecoder; }

}  // namespace headrace::cuda
