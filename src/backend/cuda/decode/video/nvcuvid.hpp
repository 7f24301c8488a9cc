// The part of NVDEC's interface that we use. Its library comes with the driver, and is loaded at run time.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace headrace::cuda::nvcuvid {

enum class Codec : int { H264 = 4, Hevc = 8, Vp9 = 10 };
enum class Status : int { Unknown = 0, InProgress = 1, Success = 2, Concealed = 9 };

constexpr int kChroma420 = 1;
constexpr unsigned long kDedicatedEngines = 4;
constexpr unsigned long kEndOfStream = 1;
constexpr unsigned long kEndOfPicture = 8;

struct Edges {
  short left, top, right, bottom;
};

/// CUVIDDECODECAPS
struct Caps {
  Codec codec;
  int chroma;
  unsigned extra_bits, reserved[3];
  unsigned char is_supported, engines;
  unsigned short output_formats;
  unsigned max_width, max_height, max_macroblocks;
  unsigned short min_width, min_height;
  unsigned unused[11];
};

/// CUVIDEOFORMAT
struct Sequence {
  Codec codec;
  unsigned frame_rate[2];
  unsigned char is_progressive, extra_luma_bits, extra_chroma_bits, least_surfaces;
  unsigned coded_width, coded_height;
  int left, top, right, bottom;
  int chroma;
  unsigned unused[5];
};

/// CUVIDDECODECREATEINFO. Zeros ask for NV12 with no deinterlacing.
struct Creation {
  unsigned long width, height, surfaces;
  Codec codec;
  int chroma;
  unsigned long flags, extra_bits, is_intra_only, max_width, max_height, reserved;
  Edges shown;
  int output_format, deinterlacing;
  unsigned long target_width, target_height, output_surfaces;
  void* lock;
  Edges target;
  unsigned long unused[5];
};

/// CUVIDRECONFIGUREDECODERINFO
struct Reconfiguration {
  unsigned width, height, target_width, target_height, surfaces, reserved[12];
  Edges shown, target;
  unsigned unused[11];
};

/// The start of CUVIDPICPARAMS, which the parser fills and the decoder reads.
struct PictureStart {
  int width_in_macroblocks, height_in_macroblocks, surface, is_field;
};

/// CUVIDPARSERDISPINFO
struct Showing {
  int surface, is_progressive, is_top_field_first, repeats;
  long long timestamp;
};

/// CUVIDPARSERPARAMS. A callback returns 0 to fail.
struct ParserSettings {
  Codec codec;
  unsigned surfaces, clock_rate, error_threshold, display_delay, reserved[5];
  void* user;
  /// Returns how many surfaces the parser may use.
  int (*on_sequence)(void*, Sequence*);
  int (*on_picture)(void*, PictureStart*);
  int (*on_showing)(void*, Showing*);
  void* unused[8];
};

/// CUVIDSOURCEDATAPACKET
struct Packet {
  unsigned long flags, size;
  const std::uint8_t* data;
  long long timestamp;
};

/// CUVIDPROCPARAMS
struct Mapping {
  int is_progressive;
  unsigned reserved[13];
  CUstream stream;
  unsigned long long unused[25];
};

/// CUVIDGETDECODESTATUS
struct StatusReport {
  Status status;
  unsigned reserved[31];
  void* unused[8];
};

static_assert(sizeof(Caps) == 88 && sizeof(Sequence) == 64 && sizeof(Creation) == 176 &&
              sizeof(Reconfiguration) == 128 && sizeof(ParserSettings) == 136 && sizeof(Mapping) == 264 &&
              sizeof(StatusReport) == 192);

#define HEADRACE_NVCUVID_FUNCTIONS(X)                                    \
  X(cuvidCreateDecoder, void**, Creation*)                               \
  X(cuvidCreateVideoParser, void**, ParserSettings*)                     \
  X(cuvidDecodePicture, void*, PictureStart*)                            \
  X(cuvidDestroyDecoder, void*)                                          \
  X(cuvidDestroyVideoParser, void*)                                      \
  X(cuvidGetDecodeStatus, void*, int, StatusReport*)                     \
  X(cuvidGetDecoderCaps, Caps*)                                          \
  X(cuvidMapVideoFrame64, void*, int, CUdeviceptr*, unsigned*, Mapping*) \
  X(cuvidParseVideoData, void*, Packet*)                                 \
  X(cuvidReconfigureDecoder, void*, Reconfiguration*)                    \
  X(cuvidUnmapVideoFrame64, void*, CUdeviceptr)

struct Library {
#define HEADRACE_DECLARE(name, ...) CUresult (*name)(__VA_ARGS__) = nullptr;
  HEADRACE_NVCUVID_FUNCTIONS(HEADRACE_DECLARE)
#undef HEADRACE_DECLARE
};

}  // namespace headrace::cuda::nvcuvid
