// What a progressive JPEG will cost, as measured on an H200 and its Xeon.
#pragma once

#include "backend/cuda/decode/decoder.hpp"
#include "codecs/jpeg/progressive/upload.hpp"

namespace headrace::cuda {

/// libjpeg against this decoder, by the file's header and size alone.
Cost progressive_cost(const Stage& load);

/// The microseconds that the walks of one chain take.
struct WalkCost {
  double host = 0;
  double gpu = 0;
};

WalkCost walk_cost(const jpeg::progressive::Upload& upload, int chain);

/// How many of a part's chains the host should walk, from the first on. They are sorted, with the longest on
/// the GPU first. The part has `other_loads` for other decoders.
std::size_t chains_for_host(std::span<const WalkCost> costs, std::size_t other_loads);

/// Enough scratch memory for the usual scan scripts.
std::size_t progressive_scratch_bytes(const Stage& load);

}  // namespace headrace::cuda
