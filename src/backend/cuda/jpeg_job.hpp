// The host's share of decoding a JPEG on the GPU.
#pragma once

#include <optional>

#include "backend/cuda/kernels/scan.hpp"
#include "backend/cuda/scratch_cursor.hpp"
#include "codecs/source.hpp"

namespace headrace::cuda {

/// One region of one file.
class JpegJob {
 public:
  /// Gives nothing for a source that only the host can decode.
  static std::optional<JpegJob> make(const Source& source, Rect region);

  std::size_t file_bytes() const { return file_->file.bytes.size(); }
  /// What stage() may write.
  std::size_t upload_bytes() const { return upload_bytes_; }
  /// The most that place() takes.
  std::size_t work_bytes() const;

  /// Writes the tables and the unstuffed scan. Returns false if they turn out to need libjpeg.
  bool stage(std::uint8_t* upload);

  /// Lays out the working memory, given where the staged bytes will be.
  void place(Address upload, ScratchCursor& cursor, Scan& scan, jpeg::Planes& planes) const;

 private:
  JpegJob(const JpegFile& file, Rect region);

  void assign_tables();
  void choose_blocks(Rect region);
  bool stage_tables(FileTables& tables) const;

  const JpegFile* file_;
  /// With every field but the addresses.
  Scan scan_{};
  jpeg::Planes planes_;
  /// The upload holds the file's tables, the segments and the words.
  std::size_t words_offset_ = 0;
  std::size_t upload_bytes_ = 0;
};

}  // namespace headrace::cuda
