// The parser's timestamps are not used, since it deals them out in sorted order, and would give a frame the
// time of one that it has dropped. Instead each packet must cause exactly one picture before the next is fed.
// VP9's packets may hide or repeat pictures, but are never reordered, so there the showings are counted.
#include "backend/cuda/decode/video/pass.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

#include "codecs/frames.hpp"
#include "codecs/video/units.hpp"

namespace headrace::cuda {
namespace {

// With these besides the codec's own, the engine goes on while earlier frames are read.
constexpr int kSpareSurfaces = 4;
constexpr int kMostSurfaces = 32;

/// The stream is at fault, and not the decoder.
struct BadStream : NotOnNvdec {
  using NotOnNvdec::NotOnNvdec;
};

void require_regular(bool condition) {
  if (!condition) throw BadStream("the packets are irregular");
}

class NvdecPass {
 public:
  NvdecPass(const std::vector<Planes>& frames, SessionPool& sessions, std::size_t session_limit)
      : frames_(frames),
        run_(frames.front().frame->encoded()->bytes),
        codec_(nvdec_codec_of(run_.coding())),
        sessions_(sessions),
        session_limit_(session_limit) {}

  KindOfPass decode() {
    try {
      feed_and_read();
    } catch (const BadStream&) {
      // Destroying a decoder and making another takes as long as many clips.
      const auto is_done = [&](Pending left) { return await(left.surface) != nvcuvid::Status::InProgress; };
      if (session_ && std::ranges::all_of(pending_, is_done)) sessions_.give_back(std::move(session_));
      throw;
    }
    const Size size = run_.coding().size;
    const KindOfPass kind{codec_, size.width, size.height, session_->is_reconfigured()};
    sessions_.give_back(std::move(session_));
    return kind;
  }

 private:
  /// A surface that is being decoded into, and the packet whose frame it holds, or -1.
  struct Pending {
    int surface;
    int packet;
  };

  static int packet_of(const Planes& planes) { return video::packet_of(*planes.frame->encoded()); }

  void feed_and_read() {
    int last = 0;
    for (const Planes& planes : frames_) last = std::max(last, packet_of(planes));
    const std::shared_ptr<void> parser = make_parser();
    const video::Units units(run_.coding().codec.data(), run_.extradata());
    const bool is_one_picture = codec_ != nvcuvid::Codec::Vp9;
    std::vector<std::uint8_t> bytes;
    for (int i = 0; i <= last; ++i) {
      const auto packet = run_.packet(i);
      require_regular(!units.has_lost_bytes(packet) && units.to_annex_b(packet, i == 0, bytes));
      parse(parser.get(), {is_one_picture ? nvcuvid::kEndOfPicture : 0, bytes.size(), bytes.data(), 0});
      require_regular(!is_one_picture || pictures_ == i + 1);
    }
    parse(parser.get(), {nvcuvid::kEndOfStream, 0, nullptr, 0});
    require_regular(pictures_ == last + 1 && session_);
    while (!pending_.empty()) settle_oldest();
  }

  // No exception may pass through the library.
  template <auto Method, class Argument>
  static int callback(void* user, Argument* argument) {
    auto& pass = *static_cast<NvdecPass*>(user);
    try {
      return pass.error_ ? 0 : (pass.*Method)(argument);
    } catch (...) {
      pass.error_ = std::current_exception();
      return 0;
    }
  }

  std::shared_ptr<void> make_parser() {
    nvcuvid::ParserSettings settings{};
    settings.codec = codec_;
    settings.surfaces = 1;
    settings.user = this;
    settings.on_sequence = callback<&NvdecPass::on_sequence>;
    settings.on_picture = callback<&NvdecPass::on_picture>;
    settings.on_showing = callback<&NvdecPass::on_showing>;
    void* parser = nullptr;
    check_nvdec(nvdec().cuvidCreateVideoParser(&parser, &settings), "make a parser");
    return {parser, nvdec().cuvidDestroyVideoParser};
  }

  void parse(void* parser, nvcuvid::Packet packet) {
    const CUresult result = nvdec().cuvidParseVideoData(parser, &packet);
    if (error_) std::rethrow_exception(error_);
    check_nvdec(result, "parse a packet");
  }

  int on_sequence(const nvcuvid::Sequence* sequence) {
    const Size coded{static_cast<int>(sequence->coded_width), static_cast<int>(sequence->coded_height)};
    const Rect shown = from_edges(sequence->left, sequence->top, sequence->right, sequence->bottom);
    const bool is_plain = sequence->chroma == nvcuvid::kChroma420 && sequence->extra_luma_bits == 0 &&
                          sequence->extra_chroma_bits == 0 && sequence->is_progressive != 0;
    if (!is_plain || Size{shown.width, shown.height} != run_.coding().size || !lies_in(shown, coded) ||
        (shown.x | shown.y | coded.width | coded.height) % 2 != 0)
      throw BadStream("the stream is interlaced or oddly cropped, or its format changes");
    const Session::Shape shape{codec_, coded,
                               std::min(sequence->least_surfaces + kSpareSurfaces, kMostSurfaces)};
    if (!session_) {
      session_ = sessions_.take(shape, session_limit_);
      shown_ = shown;
    }
    require_regular(session_->is(shape) && shown == shown_);
    return session_->shape().surfaces;
  }

  int on_picture(nvcuvid::PictureStart* picture) {
    require_regular(session_ && picture->is_field == 0);
    while (std::ranges::count(pending_, picture->surface, &Pending::surface) > 0) settle_oldest();
    check_nvdec(nvdec().cuvidDecodePicture(session_->handle(), picture), "decode a picture");
    pending_.push_back({picture->surface, codec_ == nvcuvid::Codec::Vp9 ? -1 : pictures_++});
    return 1;
  }

  int on_showing(const nvcuvid::Showing* showing) {
    if (codec_ == nvcuvid::Codec::Vp9 && showing != nullptr)
      pending_.push_back({showing->surface, pictures_++});
    return 1;
  }

  // Damage in any picture may spread to the wanted ones, so each is asked for its status.
  void settle_oldest() {
    const Pending oldest = pending_.front();
    pending_.pop_front();
    const auto is_wanted = [&](const Planes& planes) { return packet_of(planes) == oldest.packet; };
    if (await(oldest.surface) == nvcuvid::Status::Success && std::ranges::none_of(frames_, is_wanted)) return;

    nvcuvid::Mapping mapping{};
    mapping.is_progressive = 1;
    mapping.stream = session_->stream();
    CUdeviceptr address = 0;
    unsigned pitch = 0;
    check_nvdec(nvdec().cuvidMapVideoFrame64(session_->handle(), oldest.surface, &address, &pitch, &mapping),
                "read a frame");
    // Also after an error, no copy may still be on its way when the host's decoder takes over.
    const auto finish = [&] {
      const CUresult result = driver().cuStreamSynchronize(session_->stream());
      nvdec().cuvidUnmapVideoFrame64(session_->handle(), address);
      return result;
    };
    try {
      for (const Planes& planes : frames_) {
        if (is_wanted(planes)) download(address, pitch, planes);
      }
    } catch (...) {
      finish();
      throw;
    }
    check_nvdec(finish(), "read a frame");
    if (status_of(oldest.surface) != nvcuvid::Status::Success) throw BadStream("NVDEC reports damage");
  }

  /// NVDEC has no status for VP9, which is therefore here only if the user accepts that.
  nvcuvid::Status status_of(int surface) const {
    nvcuvid::StatusReport report{};
    const CUresult result = nvdec().cuvidGetDecodeStatus(session_->handle(), surface, &report);
    if (result == CUDA_ERROR_NOT_SUPPORTED && codec_ == nvcuvid::Codec::Vp9) return nvcuvid::Status::Success;
    check_nvdec(result, "tell whether a picture is damaged");
    return report.status;
  }

  // It gives up after some milliseconds. Sleeping leaves the core to others, whereas the driver's wait may
  // spin.
  nvcuvid::Status await(int surface) const {
    constexpr int kPolls = 200;
    constexpr std::chrono::microseconds kPause{100};
    nvcuvid::Status status = status_of(surface);
    for (int i = 0; i < kPolls && status == nvcuvid::Status::InProgress; ++i) {
      std::this_thread::sleep_for(kPause);
      status = status_of(surface);
    }
    return status;
  }

  void download(CUdeviceptr frame, std::size_t pitch, const Planes& planes) const {
    const auto copy = [&](std::size_t first_row, int rows, std::uint8_t* to) {
      CUDA_MEMCPY2D copy{};
      copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
      copy.srcDevice = frame + first_row * pitch + shown_.x + planes.region.x;
      copy.srcPitch = pitch;
      copy.dstMemoryType = CU_MEMORYTYPE_HOST;
      copy.dstHost = to;
      copy.dstPitch = copy.WidthInBytes = planes.region.width;
      copy.Height = rows;
      check_nvdec(driver().cuMemcpy2DAsync(&copy, session_->stream()), "copy a frame");
    };
    const int top = shown_.y + planes.region.y;
    copy(top, planes.region.height, planes.luma);
    copy(session_->shape().size.height + top / 2, planes.region.height / 2, planes.chroma());
  }

  const std::vector<Planes>& frames_;
  video::Run run_;
  nvcuvid::Codec codec_;
  SessionPool& sessions_;
  std::size_t session_limit_;
  /// After an error of the library's it is destroyed, since its state is unknown.
  std::shared_ptr<Session> session_;
  /// The part of the coded frame that is the picture.
  Rect shown_;
  int pictures_ = 0;
  std::deque<Pending> pending_;
  std::exception_ptr error_;
};

}  // namespace

nvcuvid::Codec nvdec_codec_of(const video::Coding& coding) {
  return coding.is("h264")   ? nvcuvid::Codec::H264
         : coding.is("hevc") ? nvcuvid::Codec::Hevc
                             : nvcuvid::Codec::Vp9;
}

KindOfPass decode_on_nvdec(const std::vector<Planes>& frames, SessionPool& sessions,
                           std::size_t session_limit) {
  const video::Run run(frames.front().frame->encoded()->bytes);
  // The parser would drop them, and nothing says that the later frames are then exact.
  if (run.header().last_leading > 0) throw NotOnNvdec("a reference frame is shown before its key frame");
  if (sessions.caps(nvdec_codec_of(run.coding())).is_supported == 0)
    throw NotOnNvdec("this GPU has no NVDEC for this codec");
  return NvdecPass(frames, sessions, session_limit).decode();
}

}  // namespace headrace::cuda
