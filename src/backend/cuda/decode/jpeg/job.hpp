// What the kernels need to decode one region of one JPEG.
#pragma once

#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/decode/jpeg/scan_copies.hpp"
#include "backend/cuda/memory/scratch_cursor.hpp"

namespace headrace::cuda {

class JpegJob {
 public:
  JpegJob(const EncodedFile& file, Rect region);

  const EncodedFile& file() const { return *file_; }
  /// The most that place() takes for this upload of the file.
  std::size_t work_bytes(const ScanUpload& upload) const;

  /// Lays out the working memory, given where the upload will be.
  void place(const ScanUpload& upload, Address uploaded, ScratchCursor& cursor, Scan& scan,
             jpeg::Planes& planes) const;

 private:
  void assign_tables();
  void choose_blocks(Rect region);

  const EncodedFile* file_;
  /// Complete but for the addresses and the upload's counts, which place() fills in.
  Scan scan_{};
  jpeg::Planes planes_;
};

}  // namespace headrace::cuda
