// Process-wide limits.
#pragma once

#include <cstdint>

namespace headrace {

/// Each starts from the environment variable of its name, such as HEADRACE_SCRATCH_BYTES.
enum class Setting {
  Threads,  ///< Host threads for one call, the caller's included. Default: this rank's share of the cores.
  ScratchBytes,    ///< Working memory on a GPU, for all batches in flight. Default: 1 GiB.
  MaxPixels,       ///< Pixels of one image, decoded or computed. Default: Pillow's 178,956,970.
  PillowVersion,   ///< The major version whose pixels to give. Default: 13, or in Python the installed one.
  MaxScans,        ///< Scans in one JPEG file, each of which is a pass over the whole image. Default: 500.
  MaxOutputBytes,  ///< The result that one call allocates. Default: 16 GiB.
  LockedBytes,     ///< Loaders' shared memory that is page-locked, in the whole process. Default: 4 GiB.
  MaxFileBytes,    ///< A file or stream that is read whole into memory. Default: 4 GiB.
};

std::int64_t get(Setting setting);
void set(Setting setting, std::int64_t value);

}  // namespace headrace
