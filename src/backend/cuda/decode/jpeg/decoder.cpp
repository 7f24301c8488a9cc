// The decoder of baseline JPEG. The host copies each scan without its stuffed zeros, and kernels do the rest.
#include "backend/cuda/decode/decoder.hpp"

#include <algorithm>

#include "backend/cuda/decode/jpeg/job.hpp"
#include "backend/cuda/decode/jpeg/launches.hpp"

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
    for (const Entry& entry : entries_) uploads.emplace_back(entry.job.file());
    copies_ = &own_copies_.emplace(std::move(uploads), memory);
    find_uploads();
  }

  void finish_on_host() override {
    copies_->wait(/*keep_cache=*/!own_copies_);
    std::vector<std::pair<const std::uint8_t*, Entry*>> regular;
    regular.reserve(entries_.size());
    for (Entry& entry : entries_) {
      if (entry.upload->regular) {
        regular.emplace_back(entry.upload->host, &entry);
      } else {
        entry.load->refusal = "its scan is irregular";
      }
    }
    std::ranges::sort(regular);
    for (const auto& [host, entry] : regular) add_to_upload(*entry);
    spans_ = std::min(most_spans_, divide_up<std::size_t>(scan_bytes_, kShortestSpan * jpeg::kPieceBits / 8));
  }

  std::size_t scratch_bytes() const override { return scan_bytes_ + work_bytes_ + spans_ * sizeof(SpanMap); }

  void upload(ScratchCursor& cursor, CUstream stream) override {
    uploaded_ = cursor.take(scan_bytes_);
    for (Address to = uploaded_; const auto run : runs_)
      copy_to_gpu(std::exchange(to, to + run.size()), run.data(), run.size(), stream);
    scans_.reserve(entries_.size());
  }

  std::optional<View> place(const Load& load, const Store& store, ScratchCursor& cursor) override {
    const Entry& entry = entries_[load.index];
    std::vector<ColourItem>& colours = load.stage->result >= 0 ? result_colours_ : scratch_colours_;
    if (colours.empty()) colours.reserve(entries_.size());
    ColourItem& colour = colours.emplace_back(ColourItem{{}, load.stage->region, store});
    entry.job.place(*entry.upload, uploaded_ + entry.offset, cursor, scans_.emplace_back(), colour.planes);
    return std::nullopt;
  }

  void launch(Commands& commands, ScratchCursor& cursor) override {
    launch_decoding(commands, cursor, scans_, spans_);
  }

  void launch_stores(Commands& commands, bool results) override {
    commands.launch_threads(Kernel::hr_colour, results ? result_colours_ : scratch_colours_,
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
  };

  bool find_uploads() {
    return std::ranges::all_of(
        entries_, [&](Entry& entry) { return (entry.upload = copies_->find(&entry.job.file())) != nullptr; });
  }

  // Scans that are neighbours in page-locked memory, as nearly all are, share one copy to the GPU.
  void add_to_upload(Entry& entry) {
    const ScanUpload& upload = *entry.upload;
    if (runs_.empty() || std::to_address(runs_.back().end()) != upload.host)
      runs_.emplace_back(upload.host, 0);
    runs_.back() = {runs_.back().data(), runs_.back().size() + upload.bytes};
    entry.offset = std::exchange(scan_bytes_, scan_bytes_ + upload.bytes);
    work_bytes_ += entry.job.work_bytes(upload);
  }

  std::vector<Entry> entries_;
  ScanCopies* copies_;
  std::optional<ScanCopies> own_copies_;
  std::size_t most_spans_;

  /// Stretches of page-locked memory which, one after another, are the part's uploads.
  std::vector<std::span<const std::uint8_t>> runs_;
  std::size_t scan_bytes_ = 0;
  std::size_t work_bytes_ = 0;
  std::size_t spans_ = 0;

  Address uploaded_ = 0;
  std::vector<Scan> scans_;
  std::vector<ColourItem> scratch_colours_;
  std::vector<ColourItem> result_colours_;
};

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(int ordinal) : span_blocks_(span_blocks_of(ordinal)) {}

  std::size_t scratch_bytes(const Stage& load) const override {
    const EncodedFile& file = *source_of(load).encoded();
    const ScanUpload upload(file);
    return upload.bytes + JpegJob(file, load.region).work_bytes(upload);
  }

  std::size_t part_overhead() const override { return most_spans() * sizeof(SpanMap); }

  std::size_t item_bytes() const override { return sizeof(ColourItem) + kScanItemBytes; }

  std::unique_ptr<HeadStart> start_on(std::span<const Source* const> sources,
                                      const std::function<PinnedBuffer&()>& memory) override {
    // A larger job is copied part by part, which needs less page-locked memory.
    constexpr std::size_t kMostBytes = std::size_t{128} << 20;
    std::vector<ScanUpload> uploads;
    uploads.reserve(sources.size());
    std::size_t bytes = 0;
    for (const Source* source : sources) {
      bytes += uploads.emplace_back(*source->encoded()).bytes;
      if (bytes > kMostBytes) return nullptr;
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
