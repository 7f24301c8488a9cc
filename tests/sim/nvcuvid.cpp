// A simulated libnvcuvid, with two engines. FFmpeg makes its pixels, and README.md lists its switches.
#include "backend/cuda/decode/video/nvcuvid.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "codecs/video/ffmpeg.hpp"
#include "core/errors.hpp"
#include "core/portable.hpp"

// It is defined beside runs, which this library does without.
bool headrace::video::Coding::is_plain() const { return true; }

namespace {

using namespace headrace::cuda::nvcuvid;
using headrace::round_up;
using headrace::video::Picture;
using Bytes = std::vector<std::uint8_t>;

constexpr unsigned kLeastSide = 48;
constexpr unsigned kMostSide = 2048;
constexpr int kLeastSurfaces = 3;

std::atomic<long> live_decoders = 0;
std::atomic<long> decoded_pictures = 0;
std::atomic<long> mistakes = 0;

long switch_of(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtol(value, nullptr, 10) : 0;
}

CUresult reject(const char* reason) {
  ++mistakes;
  std::fprintf(stderr, "libnvcuvid: %s\n", reason);
  return CUDA_ERROR_INVALID_VALUE;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

struct Parser {
  // FFmpeg holds frames back, so each is made by a pass of its own over all packets so far.
  Picture picture_of(int number) const try {
    headrace::video::Coding coding;
    const std::string_view name = settings.codec == Codec::H264   ? "h264"
                                  : settings.codec == Codec::Hevc ? "hevc"
                                                                  : "vp9";
    std::ranges::copy(name, coding.codec.begin());
    headrace::video::HostDecoder decoder(coding, {});
    for (int i = 0; i <= number + 1; ++i) {
      i <= number ? decoder.send(packets[i], i) : decoder.finish();
      while (Picture picture = decoder.receive()) {
        if (picture->pts == number) return picture;
      }
    }
    return nullptr;
  } catch (const headrace::BadFile&) {
    return nullptr;
  }

  ParserSettings settings;
  std::vector<Bytes> packets = {};
  Sequence sequence = {};
  int surfaces = 0;
};

struct FullPicture : PictureStart {
  const Parser* parser;
  int packet;
};

struct Decoder {
  struct Surface {
    FullPicture picture;
    bool is_waited_for = false;
  };

  Creation creation;
  CUcontext context = current_context();
  std::map<int, Surface> surfaces = {};
  CUdeviceptr mapped = 0;
};

bool is_size(unsigned long width, unsigned long height, const Creation& limits) {
  return std::min(width, height) >= kLeastSide && width <= limits.max_width && height <= limits.max_height &&
         std::max(limits.max_width, limits.max_height) <= kMostSide;
}

// The padding holds junk.
Bytes nv12_of(const Picture& picture, std::size_t pitch, std::size_t rows) {
  Bytes planes(pitch * rows * 3 / 2, 0xA5);
  for (int y = 0; picture && y < picture->height; ++y) {
    std::copy_n(picture->row(0, y), picture->width, &planes[y * pitch]);
    for (int x = 0; x < picture->width; ++x)
      planes[(rows + y / 2) * pitch + x] = picture->row(1 + x % 2, y / 2)[x / 2];
  }
  planes[pitch + 1] ^= switch_of("HEADRACE_SIM_NVDEC_INEXACT");
  return planes;
}

}  // namespace

extern "C" {

long headrace_sim_live_decoders() { return live_decoders; }
long headrace_sim_decoded_pictures() { return decoded_pictures; }
long headrace_sim_nvdec_mistakes() { return mistakes; }

CUresult cuvidGetDecoderCaps(Caps* caps) {
  if (current_context() == nullptr) return reject("no context is current");
  const char* ffmpeg = std::getenv("HEADRACE_SIM_FFMPEG");
  if (ffmpeg != nullptr) headrace::video::use_ffmpeg_of(ffmpeg);
  caps->is_supported = ffmpeg != nullptr && caps->chroma == kChroma420 && caps->extra_bits == 0 ? 1 : 0;
  caps->engines = 2;
  caps->min_width = caps->min_height = kLeastSide;
  caps->max_width = caps->max_height = kMostSide;
  caps->max_macroblocks = kMostSide * kMostSide / 256;
  return CUDA_SUCCESS;
}

CUresult cuvidCreateVideoParser(void** parser, ParserSettings* settings) {
  *parser = new Parser{*settings};
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyVideoParser(void* parser) {
  delete static_cast<Parser*>(parser);
  return CUDA_SUCCESS;
}

CUresult cuvidParseVideoData(void* handle, Packet* packet) {
  Parser& parser = *static_cast<Parser*>(handle);
  const ParserSettings& settings = parser.settings;
  if ((packet->flags & kEndOfStream) != 0) return CUDA_SUCCESS;
  const int number = static_cast<int>(parser.packets.size());
  parser.packets.emplace_back(packet->data, packet->data + packet->size);
  if (number == 0) {
    const Picture first = parser.picture_of(0);
    if (!first) return CUDA_SUCCESS;
    Sequence& sequence = parser.sequence;
    sequence.codec = settings.codec;
    sequence.is_progressive = 1;
    sequence.least_surfaces = kLeastSurfaces;
    sequence.chroma = kChroma420;
    sequence.coded_width = round_up(sequence.right = first->width, 16);
    sequence.coded_height = round_up(sequence.bottom = first->height, 16);
    parser.surfaces = settings.on_sequence(settings.user, &sequence);
  }
  if (parser.surfaces < kLeastSurfaces) return CUDA_ERROR_UNKNOWN;
  FullPicture picture{{0, 0, number % parser.surfaces, 0}, &parser, number};
  Showing showing{picture.surface, 1, 0, 0, 0};
  return settings.on_picture(settings.user, &picture) != 0 &&
                 settings.on_showing(settings.user, &showing) != 0
             ? CUDA_SUCCESS
             : CUDA_ERROR_UNKNOWN;
}

CUresult cuvidCreateDecoder(void** decoder, Creation* creation) {
  if (current_context() == nullptr || !is_size(creation->width, creation->height, *creation))
    return reject("a decoder needs a context, and a size within the limits");
  if (switch_of("HEADRACE_SIM_NVDEC_FULL") != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  *decoder = new Decoder{*creation};
  ++live_decoders;
  return CUDA_SUCCESS;
}

CUresult cuvidReconfigureDecoder(void* handle, Reconfiguration* change) {
  Creation& creation = static_cast<Decoder*>(handle)->creation;
  if (!is_size(change->width, change->height, creation) || change->surfaces > creation.surfaces)
    return reject("a decoder cannot grow past what it was made for");
  creation.width = change->width;
  creation.height = change->height;
  creation.target_width = change->target_width;
  creation.target_height = change->target_height;
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(void* handle) {
  const std::unique_ptr<Decoder> decoder(static_cast<Decoder*>(handle));
  --live_decoders;
  return decoder->context == current_context() && decoder->mapped == 0
             ? CUDA_SUCCESS
             : reject("a decoder is destroyed in another context, or with a mapped frame");
}

CUresult cuvidDecodePicture(void* handle, PictureStart* start) {
  Decoder& decoder = *static_cast<Decoder*>(handle);
  const auto& picture = *static_cast<FullPicture*>(start);
  const Sequence& sequence = picture.parser->sequence;
  const Creation& creation = decoder.creation;
  if (decoder.context != current_context() || sequence.codec != creation.codec ||
      sequence.coded_width != creation.width || sequence.coded_height != creation.height ||
      creation.target_width != creation.width || creation.target_height != creation.height ||
      std::cmp_greater_equal(picture.surface, creation.surfaces))
    return reject("the picture does not suit the decoder");
  decoder.surfaces[picture.surface] = {picture};
  ++decoded_pictures;
  return CUDA_SUCCESS;
}

// A picture is in progress when it is first asked about.
CUresult cuvidGetDecodeStatus(void* handle, int index, StatusReport* report) {
  Decoder& decoder = *static_cast<Decoder*>(handle);
  if (decoder.creation.codec == Codec::Vp9) return CUDA_ERROR_NOT_SUPPORTED;
  Decoder::Surface& surface = decoder.surfaces.at(index);
  const bool is_damaged = surface.picture.packet + 1 == switch_of("HEADRACE_SIM_NVDEC_CONCEALS");
  report->status = !std::exchange(surface.is_waited_for, true) ? Status::InProgress
                   : is_damaged                                ? Status::Concealed
                                                               : Status::Success;
  return CUDA_SUCCESS;
}

CUresult cuvidMapVideoFrame64(void* handle, int index, CUdeviceptr* address, unsigned* pitch,
                              Mapping* mapping) {
  Decoder& decoder = *static_cast<Decoder*>(handle);
  if (decoder.mapped != 0 || mapping->stream == nullptr)
    return reject("the output surface is in use, or the frame would be read on the legacy stream");
  const FullPicture& picture = decoder.surfaces.at(index).picture;
  *pitch = round_up<unsigned>(decoder.creation.target_width, 256);
  const Bytes planes =
      nv12_of(picture.parser->picture_of(picture.packet), *pitch, decoder.creation.target_height);
  if (const CUresult result = cuMemAlloc(&decoder.mapped, planes.size()); result != CUDA_SUCCESS)
    return result;
  return cuMemcpyHtoDAsync(*address = decoder.mapped, planes.data(), planes.size(), mapping->stream);
}

CUresult cuvidUnmapVideoFrame64(void* handle, CUdeviceptr address) {
  Decoder& decoder = *static_cast<Decoder*>(handle);
  return std::exchange(decoder.mapped, 0) == address ? cuMemFree(address)
                                                     : reject("that frame is not mapped");
}

}  // extern "C"
