// What a progressive JPEG will cost, as measured on an H200 and its Xeon.
#pragma once

#include "backend/cuda/decode/decoder.hpp"
#include "codecs/jpeg/progressive/upload.hpp"

namespace headrace::cuda {

/// libjpeg against this decoder, by the file's header and size alone.
Cost progressive_cost(const Stage& load);

/// The walks of one chain, on the host and on the GPU.
Cost walk_cost(const jpeg::progressive::Upload& upload, int chain);

/// Enough scratch memory for the usual scan scripts.
std::size_t progressive_scratch_bytes(const Stage& load);

}  // namespace headrace::cuda
