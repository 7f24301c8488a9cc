// Getting a part's sources into staging memory, on the host's threads.
#pragma once

#include "backend/cuda/decode/jpeg/job.hpp"
#include "plan/plan.hpp"

namespace headrace::cuda {

/// A load stage, and how its source reaches the GPU.
struct StagedSource {
  const Task* task;
  std::size_t stage;
  /// Empty for a source that is uploaded as pixels.
  std::optional<JpegJob> jpeg;
  const ScanUpload* upload = nullptr;
  /// Among the part's scans for a JPEG, else among its pixels.
  std::size_t offset = 0;
};

/// The layout of a load's pixels as the host makes them, from address 0 on.
inline View host_pixels(const Stage& load) {
  return scratch_view(load.region, load.output.view.channels, load.is_float);
}

/// The scratch memory that a load needs for its upload and its decoding.
std::size_t load_bytes(const Stage& load);

class StagedSources {
 public:
  /// Starts the work. It copies the scans itself, unless `early` has them all.
  StagedSources(Plan& plan, std::span<const Task> tasks, Staging& staging, ScanCopies* early);

  /// Ends the work. The stages that depend on a bad file are abandoned, and listed in `failures`. The part
  /// needs `other_bytes` of scratch memory besides.
  void finish(std::size_t other_bytes, std::vector<Failure>& failures);

  /// In the order of the stages.
  std::vector<StagedSource> sources;
  /// Pieces of staging memory which, one after another, are the part's scans.
  std::vector<std::span<const std::uint8_t>> scans;
  std::size_t scan_bytes = 0;
  std::size_t pixel_bytes = 0;
  /// The working memory of the JPEGs.
  std::size_t work_bytes = 0;

 private:
  struct Decode {
    const StagedSource* source;
    std::optional<std::string> reason;
  };

  bool find_uploads(const ScanCopies& copies);
  void gather_scans();
  void drop_oversized(std::size_t other_bytes, std::vector<Failure>& failures);
  void start_decoding();

  Plan& plan_;
  Staging& staging_;
  /// Null where there is no scan.
  ScanCopies* copies_ = nullptr;
  std::optional<ScanCopies> own_copies_;
  std::vector<Decode> decodes_;
  std::optional<BackgroundLoop> decoding_;
};

}  // namespace headrace::cuda
