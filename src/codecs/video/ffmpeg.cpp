#include "codecs/video/ffmpeg.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <limits>

#include "codecs/bytes.hpp"
#include "core/errors.hpp"
#include "core/portable.hpp"

namespace headrace::video {

// The start of AVCodecParserContext.
struct AvParser {
  std::array<std::int64_t, 5> state;
  int picture_type;
  std::array<int, 35> times;
  int flags;
  std::array<int, 11> offsets;
  int key_frame, sync_point;
  std::array<int, 17> positions;
  int picture_number;
  std::array<int, 4> sizes;
  int format;
};

namespace {

// The starts of AVPacket and AVCodecParameters.
struct AvPacket {
  void* buffer;
  std::int64_t pts, dts;
  std::uint8_t* data;
  int size;
};

struct AvParameters {
  int type, codec;
  std::uint32_t tag;
  std::uint8_t* extradata;
  int extradata_size;
};

constexpr std::int64_t kNoTimestamp = std::numeric_limits<std::int64_t>::min();
constexpr int kEndOfFile = -0x20464F45;
constexpr std::size_t kInputPadding = 64;

#define HEADRACE_FFMPEG_FUNCTIONS(X)                                                                      \
  X(av_frame_alloc, AvFrame*())                                                                           \
  X(av_frame_free, void(AvFrame**))                                                                       \
  X(av_get_pix_fmt, int(const char*))                                                                     \
  X(av_mallocz, void*(std::size_t))                                                                       \
  X(av_new_packet, int(AvPacket*, int))                                                                   \
  X(av_opt_set, int(void*, const char*, const char*, int))                                                \
  X(av_packet_alloc, AvPacket*())                                                                         \
  X(av_packet_free, void(AvPacket**))                                                                     \
  X(av_packet_new_side_data, std::uint8_t*(AvPacket*, int, std::size_t))                                  \
  X(av_parser_close, void(AvParser*))                                                                     \
  X(av_parser_init, AvParser*(int))                                                                       \
  X(av_parser_parse2, int(AvParser*, void*, std::uint8_t**, int*, const std::uint8_t*, int, std::int64_t, \
                          std::int64_t, std::int64_t))                                                    \
  X(av_strerror, int(int, char*, std::size_t))                                                            \
  X(avcodec_alloc_context3, void*(const void*))                                                           \
  X(avcodec_descriptor_get_by_name, const int*(const char*))                                              \
  X(avcodec_find_decoder, const void*(int))                                                               \
  X(avcodec_free_context, void(void**))                                                                   \
  X(avcodec_open2, int(void*, const void*, void*))                                                        \
  X(avcodec_parameters_alloc, AvParameters*())                                                            \
  X(avcodec_parameters_free, void(AvParameters**))                                                        \
  X(avcodec_parameters_to_context, int(void*, const AvParameters*))                                       \
  X(avcodec_receive_frame, int(void*, AvFrame*))                                                          \
  X(avcodec_send_packet, int(void*, const AvPacket*))                                                     \
  X(sws_freeContext, void(void*))                                                                         \
  X(sws_getCoefficients, const int*(int))                                                                 \
  X(sws_getContext, void*(int, int, int, int, int, int, int, void*, void*, const double*))                \
  X(sws_scale, int(void*, const std::uint8_t* const*, const int*, int, int, std::uint8_t**, const int*))  \
  X(sws_setColorspaceDetails, int(void*, const int*, int, const int*, int, int, int, int))

struct Ffmpeg {
#define HEADRACE_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  HEADRACE_FFMPEG_FUNCTIONS(HEADRACE_DECLARE)
#undef HEADRACE_DECLARE
};

// Both are set without a lock, which a fork could leave held, and are never freed.
constinit std::atomic<const std::string*> library_path{nullptr};
constinit std::atomic<const Ffmpeg*> loaded_ffmpeg{nullptr};

template <class T>
std::shared_ptr<T> owned(T* object, void (*release)(T**)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, [release](T* held) { release(&held); }};
}

std::shared_ptr<AvParser> parser_of(const Ffmpeg& av, const char* codec) {
  AvParser* parser = av.av_parser_init(*av.avcodec_descriptor_get_by_name(codec));
  if (parser == nullptr) throw std::runtime_error(fmt::format("PyAV's FFmpeg has no parser for {}", codec));
  return {parser, av.av_parser_close};
}

// New objects have known values in the fields that we use, or on both sides of them.
bool has_known_layout(const Ffmpeg& av) {
  constexpr int kSize = 77;
  const auto frame = owned(av.av_frame_alloc(), av.av_frame_free);
  const auto packet = owned(av.av_packet_alloc(), av.av_packet_free);
  const auto parameters = owned(av.avcodec_parameters_alloc(), av.avcodec_parameters_free);
  const auto parser = parser_of(av, "h264");
  return frame->extended_data == frame->data.data() && frame->format == -1 && frame->pts == kNoTimestamp &&
         av.av_new_packet(packet.get(), kSize) == 0 && packet->size == kSize && packet->pts == kNoTimestamp &&
         parameters->type == -1 && parameters->extradata == nullptr && parser->picture_type == 1 &&
         parser->key_frame == -1 && parser->sync_point == PictureNumbers::kNone && parser->format == -1;
}

const Ffmpeg& ffmpeg() {
  if (const Ffmpeg* known = loaded_ffmpeg) return *known;
  const std::string* path = library_path;
  if (path == nullptr)
    throw std::runtime_error("decoding video needs PyAV; run: pip install 'headrace[video]'");
  void* library = dlopen(path->c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error("cannot load PyAV's FFmpeg through " + *path);
  auto av = std::make_unique<Ffmpeg>();
  bool is_complete = true;
#define HEADRACE_LOAD(name, ...) \
  is_complete &= (av->name = reinterpret_cast<decltype(av->name)>(dlsym(library, #name))) != nullptr;
  HEADRACE_FFMPEG_FUNCTIONS(HEADRACE_LOAD)
#undef HEADRACE_LOAD
  if (!is_complete || !has_known_layout(*av))
    throw std::runtime_error("Headrace does not know this PyAV's FFmpeg; run: pip install 'headrace[video]'");
  const Ffmpeg* first = nullptr;
  return loaded_ffmpeg.compare_exchange_strong(first, av.get()) ? *av.release() : *first;
}

// A lack of memory is also FFmpeg's answer to absurd sizes in damaged data.
void check_ffmpeg(int result) {
  if (result >= 0) return;
  std::array<char, 128> text{};
  ffmpeg().av_strerror(result, text.data(), text.size());
  throw BadFile(fmt::format("FFmpeg cannot decode the frame: {}", text.data()));
}

std::shared_ptr<void> context_of(const Coding& coding, Bytes extradata) {
  const Ffmpeg& av = ffmpeg();
  const int* id = av.avcodec_descriptor_get_by_name(coding.codec.data());
  const void* codec = id != nullptr ? av.avcodec_find_decoder(*id) : nullptr;
  if (codec == nullptr) throw BadFile(fmt::format("FFmpeg has no decoder for {}", coding.codec.data()));
  auto context = owned(av.avcodec_alloc_context3(codec), av.avcodec_free_context);

  const auto parameters = owned(av.avcodec_parameters_alloc(), av.avcodec_parameters_free);
  *parameters = {.type = 0, .codec = *id, .tag = coding.tag, .extradata = nullptr, .extradata_size = 0};
  if (!extradata.empty()) {
    parameters->extradata = static_cast<std::uint8_t*>(av.av_mallocz(extradata.size() + kInputPadding));
    if (parameters->extradata == nullptr) throw std::bad_alloc();
    parameters->extradata_size = static_cast<int>(extradata.size());
    std::ranges::copy(extradata, parameters->extradata);
  }
  check_ffmpeg(av.avcodec_parameters_to_context(context.get(), parameters.get()));

  const auto set = [&](const char* name, const auto& value) {
    av.av_opt_set(context.get(), name, fmt::to_string(value).c_str(), 0);
  };
  constexpr int kSilent = 64;
  set("threads", 1);
  set("log_level_offset", kSilent);
  set("video_size", fmt::format("{}x{}", coding.size.width, coding.size.height));
  set("pixel_format", coding.pixel_format.data());
  set("bits_per_coded_sample", coding.coded_bits);
  // Otherwise it guesses how far frames are reordered, and drops one whenever the guess was too low.
  if (coding.is("h264")) set("strict", "strict");
  return context;
}

}  // namespace

void use_ffmpeg_of(const std::string& library) {
  if (library_path == nullptr) library_path = new std::string(library);
}

bool is_plain(const AvFrame& picture, const Coding& coding) {
  static const std::array formats = {ffmpeg().av_get_pix_fmt("yuv420p"), ffmpeg().av_get_pix_fmt("yuvj420p")};
  return coding.is_plain() && Size{picture.width, picture.height} == coding.size &&
         std::ranges::count(formats, picture.format) > 0;
}

// swscale may write whole vectors past a row's end.
RgbRows::RgbRows(const AvFrame& picture, const Coding& coding)
    : pitch(round_up<std::size_t>(coding.size.width + 16, 64) * 3), bytes(pitch * (coding.size.height + 1)) {
  constexpr int kBicubic = 4;
  constexpr int kUnchanged = 1 << 16;
  const Ffmpeg& av = ffmpeg();
  const std::unique_ptr<void, void (*)(void*)> scaler(
      av.sws_getContext(picture.width, picture.height, picture.format, coding.size.width, coding.size.height,
                        av.av_get_pix_fmt("rgb24"), kBicubic, nullptr, nullptr, nullptr),
      av.sws_freeContext);
  if (!scaler) throw BadFile("FFmpeg cannot convert the frame to RGB");
  const int* factors = av.sws_getCoefficients(coding.matrix);
  av.sws_setColorspaceDetails(scaler.get(), factors, coding.is_full_range, factors, 1, 0, kUnchanged,
                              kUnchanged);
  std::array<std::uint8_t*, 4> planes = {bytes.data()};
  const std::array<int, 4> pitches = {static_cast<int>(pitch)};
  check_ffmpeg(av.sws_scale(scaler.get(), picture.data.data(), picture.linesize.data(), 0, picture.height,
                            planes.data(), pitches.data()));
}

HostDecoder::HostDecoder(const Coding& coding, Bytes extradata) {
  constexpr std::string_view kMark = "Palette!";
  constexpr std::size_t kPaletteBytes = 1024;
  if (extradata.size() >= kPaletteBytes + kMark.size() && as_text(extradata).ends_with(kMark)) {
    const Bytes palette = extradata.last(kPaletteBytes + kMark.size()).first(kPaletteBytes);
    palette_.assign(palette.begin(), palette.end());
    extradata = {extradata.data(), palette.data()};
  }
  context_ = context_of(coding, extradata);
  check_ffmpeg(ffmpeg().avcodec_open2(context_.get(), nullptr, nullptr));
}

void HostDecoder::send(Bytes packet, int number) {
  const Ffmpeg& av = ffmpeg();
  const auto copy = owned(av.av_packet_alloc(), av.av_packet_free);
  check_ffmpeg(av.av_new_packet(copy.get(), static_cast<int>(packet.size())));
  std::ranges::copy(packet, copy->data);
  copy->pts = number;
  if (!palette_.empty()) {
    constexpr int kPalette = 0;
    std::uint8_t* side = av.av_packet_new_side_data(copy.get(), kPalette, palette_.size());
    if (side == nullptr) throw std::bad_alloc();
    std::ranges::copy(palette_, side);
  }
  check_ffmpeg(av.avcodec_send_packet(context_.get(), copy.get()));
}

void HostDecoder::finish() { check_ffmpeg(ffmpeg().avcodec_send_packet(context_.get(), nullptr)); }

Picture HostDecoder::receive() {
  const Ffmpeg& av = ffmpeg();
  const auto frame = owned(av.av_frame_alloc(), av.av_frame_free);
  const int result = av.avcodec_receive_frame(context_.get(), frame.get());
  if (result == -EAGAIN || result == kEndOfFile) return nullptr;
  check_ffmpeg(result);
  return frame;
}

PictureNumbers::PictureNumbers(const Coding& coding, Bytes extradata)
    : context_(context_of(coding, extradata)),
      parser_(parser_of(ffmpeg(), coding.codec.data())),
      is_in_headers_(coding.is("h264") || coding.is("hevc")) {}

int PictureNumbers::next(std::vector<std::uint8_t> heading) {
  constexpr int kWholePackets = 1;
  constexpr int kBidirectional = 3;
  int size = static_cast<int>(heading.size());
  heading.resize(size + kInputPadding);
  std::uint8_t* parsed = nullptr;
  parser_->flags |= kWholePackets;
  parser_->picture_number = kNone;
  ffmpeg().av_parser_parse2(parser_.get(), context_.get(), &parsed, &size, heading.data(), size, kNoTimestamp,
                            kNoTimestamp, 0);
  if (is_in_headers_) return parser_->picture_number;
  // The older codecs show B-frames just before the last frame of another type.
  return parser_->picture_type == kBidirectional ? latest_ - 1 : latest_ += 2;
}

}  // namespace headrace::video
