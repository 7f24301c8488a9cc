// Copying JPEG files' tables and scans to staging memory. It needs no plan, so it can start before there is
// one.
#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/memory/staging.hpp"
#include "codecs/jpeg/format.hpp"
#include "core/thread_pool.hpp"

namespace headrace::cuda {

/// Components with the same two Huffman tables share a pair. Pairs count from 0, in the order of first use.
int pair_of(const jpeg::Header& header, int component);

/// One file's upload: its FileTables, its Segments, and the words of its unstuffed scan.
struct ScanUpload {
  explicit ScanUpload(const EncodedFile& file);

  const EncodedFile* file;
  std::size_t words_offset;
  std::size_t bytes;
  /// An upper bound until the scan is copied.
  std::uint32_t piece_count;
  std::uint32_t word_count = 0;
  std::uint8_t* host = nullptr;
  /// The scan has been copied, and its tables and markers are valid. Any other scan needs libjpeg.
  bool regular = false;
};

/// Copies on the pool's threads while the caller does other things.
class ScanCopies final : public HeadStart {
 public:
  /// The uploads lie one after another in `memory`. The context must be current.
  ScanCopies(std::vector<ScanUpload> uploads, PinnedBuffer& memory);

  /// Null for a file that is not among them. What it points to is only complete after wait().
  const ScanUpload* find(const EncodedFile* file) const;
  /// With `keep_cache`, the caller copies nothing itself if many other threads are copying.
  void wait(bool keep_cache);

 private:
  std::vector<ScanUpload> uploads_;
  /// The order of copying, so that the threads end at about the same time.
  std::vector<ScanUpload*> largest_first_;
  std::vector<std::pair<const EncodedFile*, const ScanUpload*>> by_file_;
  BackgroundLoop loop_;
};

}  // namespace headrace::cuda
