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

// They nearly always come just before the scan.
void prefetch_tables(const EncodedFile& file) {
  constexpr std::size_t kUsualBytes = 640;
  const std::size_t scan = jpeg::header_of(file).scan;
  prefetch(file.bytes.subspan(scan - std::min(scan, kUsualBytes)), kUsualBytes + 64);
}

void write_segments(const ScanUpload& upload, std::span<const std::uint32_t> ends) {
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
}

bool copy_if_regular(const ScanUpload& upload) {
  const EncodedFile& file = *upload.file;
  const jpeg::Header& header = jpeg::header_of(file);
  const auto scan = file.bytes.subspan(header.scan);
  if (!upload.is_in_place) prefetch(scan, jpeg::kReadAhead);
  if (!copy_tables(file, *reinterpret_cast<FileTables*>(upload.host))) return false;
  std::vector<std::uint32_t> ends(header.segment_count(), file.survey.bytes - file.survey.stuffed);
  if (!upload.is_in_place && !jpeg::unstuff(scan, upload.host + upload.words_offset, ends)) return false;
  write_segments(upload, ends);
  return true;
}

void copy(ScanUpload& upload) {
  const auto state = copy_if_regular(upload) ? ScanUpload::State::Regular : ScanUpload::State::Irregular;
  std::atomic_ref(upload.progress).store(state, std::memory_order_release);
}

// Gives each upload its memory, and lists those that are worth a turn of the pool.
std::vector<ScanUpload*> laid_out(std::vector<ScanUpload>& uploads, PinnedBuffer& memory) {
  std::size_t total = 0;
  std::vector<std::pair<std::size_t, ScanUpload*>> by_size;
  by_size.reserve(uploads.size());
  for (ScanUpload& upload : uploads) total += by_size.emplace_back(upload.bytes, &upload).first;
  std::ranges::sort(by_size, std::greater{}, [](const auto& entry) { return entry.first; });
  std::uint8_t* next = memory.reserve(total);
  std::vector<ScanUpload*> listed;
  listed.reserve(uploads.size());
  for (const auto& [bytes, upload] : by_size) {
    upload->host = std::exchange(next, next + bytes);
    if (!upload->is_in_place) listed.push_back(upload);
  }
  return listed;
}

}  // namespace

int pair_of(const jpeg::Header& header, int component) {
  const auto& all = header.components;
  const auto same = [&](int a, int b) { return all[a].dc == all[b].dc && all[a].ac == all[b].ac; };
  if (same(component, 0)) return 0;
  return same(component, 1) || same(1, 0) ? 1 : 2;
}

ScanUpload::ScanUpload(const EncodedFile& file, bool is_in_place) : file(&file), is_in_place(is_in_place) {
  const auto segments = static_cast<std::size_t>(jpeg::header_of(file).segment_count());
  capacity = jpeg::unstuffed_capacity(file.bytes.size() - jpeg::header_of(file).scan, segments);
  words_offset = round_up<std::size_t>(sizeof(FileTables) + (segments + 1) * sizeof(Segment), 64);
  bytes = round_up(words_offset + (is_in_place ? 0 : capacity), ScratchCursor::kAlignment);
  most_pieces = static_cast<std::uint32_t>(capacity / (4 * jpeg::kPieceWords) + segments);
}

ScanCopies::ScanCopies(std::vector<ScanUpload> uploads, PinnedBuffer& memory)
    : uploads_(std::move(uploads)),
      largest_first_(laid_out(uploads_, memory)),
      loop_(largest_first_.size(), [this](std::size_t i) { copy(*largest_first_[i]); }) {
  by_file_.reserve(uploads_.size());
  for (const ScanUpload& upload : uploads_) by_file_.emplace_back(upload.file, &upload);
  std::ranges::sort(by_file_);
  // A worker has read these files, so their tables are in no cache of this core.
  constexpr std::size_t kFilesAhead = 4;
  for (std::size_t i = 0; i < uploads_.size(); ++i) {
    if (!uploads_[i].is_in_place) continue;
    if (i + kFilesAhead < uploads_.size()) prefetch_tables(*uploads_[i + kFilesAhead].file);
    copy(uploads_[i]);
  }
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
