// Getting a part's sources into staging memory, on the host's threads.
#pragma once

#include "backend/cuda/jpeg_job.hpp"
#include "backend/cuda/staging.hpp"
#include "plan/plan.hpp"

namespace headrace::cuda {

/// A load stage, and how its source reaches the GPU.
struct StagedSource {
  const Task* task;
  std::size_t stage;
  /// Empty for a source that is uploaded as pixels.
  std::optional<JpegJob> jpeg;
  /// In Staging::scans for a JPEG, else in Staging::pixels.
  std::size_t offset = 0;
};

struct StagedSources {
  /// In the order of the stages.
  std::vector<StagedSource> sources;
  std::size_t scan_bytes = 0;
  std::size_t pixel_bytes = 0;
  /// The working memory of the JPEGs.
  std::size_t work_bytes = 0;
};

/// The layout of a load's pixels as the host makes them, from address 0 on.
inline View host_pixels(const Stage& load) {
  return scratch_view(load.region, load.output.view.channels, load.real);
}

/// The scratch memory that a load needs for its upload and its decoding.
std::size_t load_bytes(const Stage& load);

/// Copies scans and decodes all else. The stages that depend on a bad file are abandoned, and listed in
/// `failures`. The part needs `other_bytes` of scratch memory besides.
StagedSources stage_sources(Plan& plan, std::span<const Task> tasks, std::size_t other_bytes,
                            Staging& staging, std::vector<Failure>& failures);

}  // namespace headrace::cuda
