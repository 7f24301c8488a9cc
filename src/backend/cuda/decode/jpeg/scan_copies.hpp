// Copying JPEG files' tables and scans to staging memory. It needs no plan, so it can start before there is
// one.
#pragma once

#include <vector>

#include "backend/cuda/memory/staging.hpp"
#include "codecs/source.hpp"
#include "core/thread_pool.hpp"

namespace headrace::cuda {

/// The source's file, unless its header shows that only the host can decode it.
const JpegFile* file_for_gpu(const Source& source);

/// Components with the same two Huffman tables share a pair. Pairs count from 0, in the order of first use.
int pair_of(const jpeg::Header& header, int component);

/// One file's upload: its FileTables, its Segments, and the words of its unstuffed scan.
struct ScanUpload {
  explicit ScanUpload(const JpegFile& file);

  const JpegFile* file;
  std::size_t words_offset;
  std::size_t bytes;
  /// Until it is copied, the most that there can be.
  std::uint32_t piece_count;
  std::uint32_t word_count = 0;
  std::uint8_t* host = nullptr;
  /// It has been copied, and has not turned out to need libjpeg.
  bool regular = false;
};

/// Copies on the pool's threads while the caller does other things.
class ScanCopies {
 public:
  /// The uploads lie one after another in `memory`. The context must be current.
  ScanCopies(std::vector<ScanUpload> uploads, PinnedBuffer& memory);

  /// Null for a file that is not among them. What it points to is only complete after wait().
  const ScanUpload* find(const JpegFile* file) const;
  /// With `keep_cache`, the caller copies nothing itself if many other threads are copying.
  void wait(bool keep_cache);

 private:
  std::vector<ScanUpload> uploads_;
  /// So that the threads end together.
  std::vector<ScanUpload*> largest_first_;
  std::vector<std::pair<const JpegFile*, const ScanUpload*>> by_file_;
  BackgroundLoop loop_;
};

}  // namespace headrace::cuda
