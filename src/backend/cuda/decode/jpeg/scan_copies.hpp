// Copying JPEG files' tables and scans to staging memory. It needs no plan, so it can start before there is
// one.
#pragma once

#include <atomic>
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
  explicit ScanUpload(const EncodedFile& file, bool is_in_place = false);

  enum class State : std::uint8_t {
    Waiting,
    /// It has been staged, and its tables and markers are valid.
    Regular,
    /// It needs libjpeg.
    Irregular,
  };

  /// Any thread may ask.
  State state() const { return std::atomic_ref(progress).load(std::memory_order_acquire); }

  const EncodedFile* file;
  /// The GPU fetches the scan from the file, so the upload has no words.
  bool is_in_place;
  std::size_t words_offset;
  /// The most bytes that the words take.
  std::size_t capacity;
  std::size_t bytes;
  std::uint32_t most_pieces;
  std::uint8_t* host = nullptr;
  mutable State progress = State::Waiting;
};

/// Copies on the pool's threads while the caller does other things.
class ScanCopies final : public HeadStart {
 public:
  /// The uploads lie one after another in `memory`, in the order in which they are staged. The context must
  /// be current.
  ScanCopies(std::vector<ScanUpload> uploads, PinnedBuffer& memory);

  /// Null for a file that is not among them.
  const ScanUpload* find(const EncodedFile* file) const;
  /// Copies one of the files on this thread. False if none is left.
  bool take_one() { return loop_.take_one(); }
  /// With `keep_cache`, the caller copies nothing itself if many other threads are copying.
  void wait(bool keep_cache);

 private:
  std::vector<ScanUpload> uploads_;
  /// The order of copying, so that the threads end at about the same time. It lacks those that are in place.
  std::vector<ScanUpload*> largest_first_;
  std::vector<std::pair<const EncodedFile*, const ScanUpload*>> by_file_;
  BackgroundLoop loop_;
};

}  // namespace headrace::cuda
