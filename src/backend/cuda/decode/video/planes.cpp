#include "backend/cuda/decode/video/planes.hpp"

#include "codecs/video/ffmpeg.hpp"
#include "core/errors.hpp"

namespace headrace::cuda {

void decode_on_host(const std::vector<Planes>& frames) {
  video::Reading reading;
  for (const Planes& planes : frames) reading.expect(*planes.frame);
  for (const Planes& planes : frames) {
    const EncodedFile& file = *planes.frame->encoded();
    const video::Picture picture = video::picture_of(file);
    if (!video::is_plain(*picture, video::Run(file.bytes).coding())) throw BadFile("its format changes");
    const auto [left, top, width, height] = planes.region;
    for (std::ptrdiff_t y = 0; y < height; ++y)
      std::copy_n(picture->row(0, top + static_cast<int>(y)) + left, width, planes.luma + y * width);
    for (int y = 0; y < height / 2; ++y) {
      const std::uint8_t* u = picture->row(1, top / 2 + y) + left / 2;
      const std::uint8_t* v = picture->row(2, top / 2 + y) + left / 2;
      std::uint8_t* __restrict out = planes.chroma() + std::ptrdiff_t{y} * width;
      for (std::ptrdiff_t x = 0; x < width / 2; ++x) {
        out[2 * x] = u[x];
        out[2 * x + 1] = v[x];
      }
    }
  }
}

}  // namespace headrace::cuda
