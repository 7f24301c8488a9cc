// NVDEC's pass over one run of packets.
#pragma once

#include <compare>

#include "backend/cuda/decode/video/planes.hpp"
#include "backend/cuda/decode/video/sessions.hpp"
#include "codecs/video/run.hpp"

namespace headrace::cuda {

/// For a stream that Coding::why_not_on_gpu() accepts.
nvcuvid::Codec nvdec_codec_of(const video::Coding& coding);

/// What could make NVDEC's pixels differ from the host's. Each kind of pass is proven by itself.
struct KindOfPass {
  nvcuvid::Codec codec;
  int width, height;
  bool is_reconfigured;

  auto operator<=>(const KindOfPass&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Fills the planes of frames of one run, and waits for that. Throws NotOnNvdec for anything irregular,
/// including any damage that NVDEC reports. The context must be current.
KindOfPass decode_on_nvdec(const std::vector<Planes>& frames, SessionPool& sessions,
                           std::size_t session_limit);

}  // namespace headrace::cuda
