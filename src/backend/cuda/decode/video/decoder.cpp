// The decoder of video. NVDEC or the host puts the wanted parts of frames into page-locked memory, and a
// kernel makes RGB of them. So neither waits for a lane, and either can take the other's place until the
// upload.
#include "backend/cuda/decode/decoder.hpp"

#include <algorithm>

#include "backend/cuda/decode/video/engines.hpp"
#include "backend/cuda/decode/video/items.hpp"
#include "codecs/frames.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

video::Coding coding_of(const Source& frame) { return video::Run(frame.encoded()->bytes).coding(); }

bool is_frame_for_nvdec(const Source& source) {
  return video::frame_of(source) != nullptr && coding_of(source).why_not_on_gpu().empty();
}

std::size_t planes_bytes(const Stage& load) {
  return round_up(Planes::bytes_of(Planes::around(load.region)), ScratchCursor::kAlignment);
}

class VideoDecoding final : public Decoding {
 public:
  VideoDecoding(std::span<Load* const> loads, PinnedBuffer& memory, Engines& engines)
      : loads_(loads.begin(), loads.end()), engines_(engines) {
    for (const Load* load : loads)
      offsets_.push_back(std::exchange(bytes_, bytes_ + planes_bytes(*load->stage)));
    staged_ = memory.reserve(bytes_);
    std::map<const void*, std::size_t> job_of_run;
    for (const Load* load : loads) {
      const Source& frame = source_of(*load->stage);
      const std::size_t job =
          job_of_run.try_emplace(video::unit_of_decoding(frame), jobs_.size()).first->second;
      if (job == jobs_.size()) jobs_.emplace_back();
      jobs_[job].frames.push_back(
          {&frame, Planes::around(load->stage->region), staged_ + offsets_[load->index]});
    }
    // The part waits for its longest run.
    std::ranges::stable_sort(jobs_, std::greater{},
                             [](const RunJob& job) { return job.frames[0].frame->encoded()->bytes.size(); });
    try {
      engines_.add(jobs_);
    } catch (...) {
      engines_.withdraw(jobs_);
      throw;
    }
  }
  VideoDecoding(const VideoDecoding&) = delete;
  VideoDecoding& operator=(const VideoDecoding&) = delete;
  ~VideoDecoding() override { engines_.withdraw(jobs_); }

  void finish_on_host() override {
    const TraceRange range("headrace: decode video");
    engines_.await(jobs_);
    std::erase_if(jobs_, [](const RunJob& job) { return job.state == RunJob::State::Decoded; });
    parallel_for(jobs_.size(), [this](std::size_t i) { decode_here(jobs_[i]); });
  }

  std::size_t scratch_bytes() const override { return bytes_; }

  void upload(ScratchCursor& cursor, CUstream stream) override {
    uploaded_ = cursor.take(bytes_);
    copy_to_gpu(uploaded_, staged_, bytes_, stream);
  }

  std::optional<View> place(const Load& load, const Store& store, ScratchCursor& /*cursor*/) override {
    const Rect held = Planes::around(load.stage->region);
    const video::Coding coding = coding_of(source_of(*load.stage));
    const std::int64_t pitch = held.width;
    const Address first = uploaded_ + offsets_[load.index] - held.x;
    (load.stage->result >= 0 ? results_ : inputs_)
        .push_back({first - held.y * pitch, first + (held.height - held.y / 2) * pitch, pitch,
                    video::YuvMatrix::of(coding.matrix, coding.is_full_range != 0), load.stage->region,
                    store});
    return std::nullopt;
  }

  void launch_stores(Commands& commands, bool results) override {
    commands.launch_threads(Kernel::hr_nv12, results ? results_ : inputs_, [](const Nv12Item& item) {
      return threads_for<kPixelRows>(item.region.height, item.region.width);
    });
  }

 private:
  // The last decoder tells which of a damaged run's frames are lost, and converts other formats.
  void decode_here(const RunJob& job) const try {
    decode_on_host(job.frames);
    count_video("runs on the host");
  } catch (const BadFile& error) {
    const void* run = video::unit_of_decoding(*job.frames[0].frame);
    for (Load* load : loads_) {
      if (video::unit_of_decoding(source_of(*load->stage)) == run) load->refusal = error.what();
    }
  }

  std::vector<Load*> loads_;
  Engines& engines_;
  std::vector<RunJob> jobs_;
  std::vector<std::size_t> offsets_;
  std::size_t bytes_ = 0;
  std::uint8_t* staged_ = nullptr;
  Address uploaded_ = 0;
  std::vector<Nv12Item> inputs_;
  std::vector<Nv12Item> results_;
};

class VideoDecoder final : public Decoder {
 public:
  std::size_t scratch_bytes(const Stage& load) const override { return planes_bytes(load); }
  std::size_t item_bytes() const override { return sizeof(Nv12Item); }
  void release_idle() override { engines_.release_idle(); }

  std::unique_ptr<Decoding> stage(std::span<Load* const> loads, PinnedBuffer& memory,
                                  HeadStart* /*head_start*/) override {
    return std::make_unique<VideoDecoding>(loads, memory, engines_);
  }

 private:
  Engines engines_;
};

constexpr DecoderType kVideoDecoder{is_frame_for_nvdec, [](int /*ordinal*/) -> std::unique_ptr<Decoder> {
                                      return std::make_unique<VideoDecoder>();
                                    }};

}  // namespace

const DecoderType& video_decoder() { return kVideoDecoder; }

}  // namespace headrace::cuda
