// Laying out a job, and writing its upload.
#pragma once

#include "codecs/jpeg/colour.hpp"
#include "codecs/jpeg/progressive/job.hpp"
#include "codecs/jpeg/progressive/script.hpp"

namespace headrace::jpeg::progressive {

/// Its chains are those from kDcChain up to the count of components.
class Upload {
 public:
  /// Both buffers start at a multiple of this, and their sizes are such multiples.
  static constexpr std::size_t kAlignment = 64;

  /// `script` is the file's, and `region` is not empty. The file must outlive this.
  Upload(std::span<const std::uint8_t> file, const Header& header, Script script, Rect region);

  const Frame& frame() const { return frame_; }
  int scan_count() const { return static_cast<int>(scans_.size()); }
  /// A chain's scans, as the file and as the job have them.
  std::span<const ScanHeader> headers_of(int chain) const;
  std::span<const Scan> scans_of(int chain) const;

  /// Gives a chain the memory for its walks. The methods below need this done, once for each chain.
  void place_walks(int chain, bool on_host);

  std::size_t bytes() const { return bytes_; }
  std::size_t work_bytes() const { return work_bytes_; }

  /// The upload is this, and each chain. Chains may then be written side by side.
  void write_frame(std::uint8_t* upload) const;
  /// It also walks a chain that is the host's. False if the file's bytes have changed since its script was
  /// read.
  bool write_chain(std::uint8_t* upload, int chain) const;

  /// Where the decoded samples will be.
  Planes planes(Address work) const;

 private:
  void add_plane(const Header& header, int c, Rect region);
  void add_scan(const Header& header, const ScanHeader& given);

  std::span<const std::uint8_t> file_;
  /// In the order of the upload, like `scans_`.
  Script script_;
  std::vector<Scan> scans_;
  Frame frame_{};
  Planes planes_;
  std::size_t bytes_ = 0;
  std::size_t work_bytes_ = 0;
};

}  // namespace headrace::jpeg::progressive
