#include "backend/cuda/decode/jpeg/scan_copies.hpp"

#include <algorithm>

#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/memory/scratch_cursor.hpp"
#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/scan.hpp"
#include "core/prefetch.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

bool copy_tables(const EncodedFile& file, FileTables& tables) {
  const jpeg::Header& header = jpeg::header_of(file);
  for (int c = 0, pairs = 0; c < header.component_count; ++c) {
    const jpeg::Component& component = header.components[c];
    const auto quantisers = jpeg::read_quantisers(file.bytes, component.quantisation);
    for (std::size_t i = 0; i < quantisers.size(); ++i)
      tables.coefficients[c][i] = quantisers[i] | std::uint32_t{jpeg::kNaturalOrder[i]} << 16;
    if (pair_of(header, c) < pairs) continue;
    jpeg::HuffmanSpec* specs = tables.huffman + std::ptrdiff_t{2} * pairs++;
    specs[0] = jpeg::read_huffman_spec(file.bytes, component.dc);
    specs[1] = jpeg::read_huffman_spec(file.bytes, component.ac);
    if (!specs[0].is_valid(true) || !specs[1].is_valid(false)) return false;
  }
  return true;
}

void copy(ScanUpload& upload) {
  const EncodedFile& file = *upload.file;
  const jpeg::Header& header = jpeg::header_of(file);
  const auto scan = file.bytes.subspan(header.scan);
  prefetch(scan, jpeg::kReadAhead);
  if (!copy_tables(file, *reinterpret_cast<FileTables*>(upload.host))) return;
  std::vector<std::uint32_t> ends(header.segment_count());
  if (!jpeg::unstuff(scan, upload.host + upload.words_offset, ends)) return;
  auto* segment = reinterpret_cast<Segment*>(upload.host + sizeof(FileTables));
  std::uint32_t word = 0;
  std::uint32_t piece = 0;
  for (const std::uint32_t end : ends) {
    *segment++ = {word, end, piece};
    const std::uint32_t end_word = divide_up(end, 4U);
    piece += std::max(divide_up(end_word - word, jpeg::kPieceWords), 1U);
    word = end_word;
  }
  *segment = {word, 4 * word, piece};
  upload.word_count = word;
  upload.piece_count = piece;
  upload.regular = true;
}

// Gives each upload its memory, and lists them.
std::vector<ScanUpload*> laid_out(std::vector<ScanUpload>& uploads, PinnedBuffer& memory) {
  std::size_t total = 0;
  for (const ScanUpload& upload : uploads) total += upload.bytes;
  std::uint8_t* next = memory.reserve(total);
  std::vector<ScanUpload*> all;
  all.reserve(uploads.size());
  for (ScanUpload& upload : uploads) {
    upload.host = std::exchange(next, next + upload.bytes);
    all.push_back(&upload);
  }
  std::ranges::sort(all, std::greater{}, &ScanUpload::bytes);
  return all;
}

}  // namespace

int pair_of(const jpeg::Header& header, int component) {
  const auto& all = header.components;
  const auto same = [&](int a, int b) { return all[a].dc == all[b].dc && all[a].ac == all[b].ac; };
  if (same(component, 0)) return 0;
  return same(component, 1) || same(1, 0) ? 1 : 2;
}

ScanUpload::ScanUpload(const EncodedFile& file) : file(&file) {
  const auto segments = static_cast<std::size_t>(jpeg::header_of(file).segment_count());
  const std::size_t capacity =
      jpeg::unstuffed_capacity(file.bytes.size() - jpeg::header_of(file).scan, segments);
  words_offset = round_up<std::size_t>(sizeof(FileTables) + (segments + 1) * sizeof(Segment), 64);
  bytes = round_up(words_offset + capacity, ScratchCursor::kAlignment);
  piece_count = static_cast<std::uint32_t>(capacity / (4 * jpeg::kPieceWords) + segments);
}

ScanCopies::ScanCopies(std::vector<ScanUpload> uploads, PinnedBuffer& memory)
    : uploads_(std::move(uploads)),
      largest_first_(laid_out(uploads_, memory)),
      loop_(uploads_.size(), [this](std::size_t i) { copy(*largest_first_[i]); }) {
  by_file_.reserve(uploads_.size());
  for (const ScanUpload& upload : uploads_) by_file_.emplace_back(upload.file, &upload);
  std::ranges::sort(by_file_);
}

const ScanUpload* ScanCopies::find(const EncodedFile* file) const {
  const auto found =
      std::ranges::lower_bound(by_file_, file, {}, [](const auto& entry) { return entry.first; });
  return found != by_file_.end() && found->first == file ? found->second : nullptr;
}

void ScanCopies::wait(bool keep_cache) {
  // Copying evicts the plan from the caller's cache. Beside this many threads, that costs more than its help
  // saves.
  constexpr int kManyThreads = 7;
  const TraceRange range("headrace: copy scans");
  keep_cache ? loop_.leave_to(kManyThreads) : loop_.wait();
}

}  // namespace headrace::cuda
