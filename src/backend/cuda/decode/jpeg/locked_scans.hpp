// Fetching scans from a loader's page-locked ring, so that the main process never reads them.
#pragma once

#include "backend/cuda/commands.hpp"
#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/memory/page_locks.hpp"
#include "backend/cuda/memory/scratch_cursor.hpp"
#include "codecs/jpeg/format.hpp"

namespace headrace::cuda {

class LockedScans {
 public:
  /// The most scratch memory that a file adds, and the most that it adds to the commands.
  static std::size_t scratch_bytes(const EncodedFile& file);
  static constexpr std::size_t kItemBytes = sizeof(StuffedScan) + 12 * sizeof(int);

  /// Takes a surveyed file, and says where its scan will be among the uploaded bytes. Files that are added in
  /// the order of their addresses, and are neighbours there, share one copy.
  std::size_t add(const EncodedFile& file, const LockedView& view);
  std::size_t scratch_bytes() const {
    return round_up(uploaded_bytes_, ScratchCursor::kAlignment) + work_bytes_;
  }

  void upload(ScratchCursor& cursor, CUstream stream);
  /// Has the scan at `offset` unstuffed into `words`.
  void place(const EncodedFile& file, std::size_t offset, Address words, ScratchCursor& cursor);
  void launch(Commands& commands) const;

 private:
  struct Run {
    const LockedView* view;
    std::span<const std::uint8_t> bytes;
    std::size_t offset;
  };

  std::vector<Run> runs_;
  std::size_t uploaded_bytes_ = 0;
  std::size_t work_bytes_ = 0;
  Address uploaded_ = 0;
  std::vector<StuffedScan> scans_;
};

}  // namespace headrace::cuda
