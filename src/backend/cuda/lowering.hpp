// From stages to the items of kernels, and the launches over them.
#pragma once

#include "backend/cuda/commands.hpp"
#include "backend/cuda/decode/sources.hpp"

namespace headrace::cuda {

/// The scratch memory of a task's stages besides their pixels and their sources.
struct Extras {
  std::size_t items = 0;
  std::size_t work = 0;
};

Extras extras_of(const Plan& plan, const Task& task);

/// A part's sources, and where they are on the device.
struct UploadedSources {
  const std::vector<StagedSource>& sources;
  Address scans;
  Address pixels;
};

/// Adds all launches of `tasks` to `commands`, and takes their scratch memory. See launch_decoding() for
/// `spans`.
void lower(const Plan& plan, std::span<const Task> tasks, const UploadedSources& uploaded, std::size_t spans,
           ScratchCursor& cursor, Commands& commands);

}  // namespace headrace::cuda
