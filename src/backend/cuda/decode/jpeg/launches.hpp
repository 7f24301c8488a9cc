// The launches of the JPEG kernels, and their sizes.
#pragma once

#include "backend/cuda/commands.hpp"
#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/memory/scratch_cursor.hpp"

namespace headrace::cuda {

/// How many thread blocks of map_spans and settle_spans a GPU holds at once.
int span_blocks_of(int ordinal);

/// Adds the launches that take every scan to planes of samples. It takes a SpanMap for each of `spans`.
void launch_decoding(Commands& commands, ScratchCursor& cursor, std::vector<Scan>& scans, std::size_t spans);

/// The bytes that launch_decoding() adds to the commands for each scan.
constexpr std::size_t kScanItemBytes = sizeof(Scan) + 12 * sizeof(int);

}  // namespace headrace::cuda
