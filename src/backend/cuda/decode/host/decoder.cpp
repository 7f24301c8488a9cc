// The last decoder: host threads make the pixels of any source, and the GPU gets a copy of them.
#include "backend/cuda/decode/decoder.hpp"

#include <algorithm>

#include "codecs/frames.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

// The layout of a load's pixels, from address 0 on.
View pixels_of(const Stage& load) {
  return scratch_view(load.region, load.output.view.channels, load.is_float);
}

std::size_t pixel_bytes(const Stage& load) { return scratch_bytes(pixels_of(load), load.region); }

const void* unit_of(const Load* load) { return video::unit_of_decoding(source_of(*load->stage)); }

class HostDecoding final : public Decoding {
 public:
  HostDecoding(std::span<Load* const> loads, PinnedBuffer& memory)
      : largest_first_(loads.begin(), loads.end()) {
    offsets_.reserve(loads.size());
    for (const Load* load : loads)
      offsets_.push_back(std::exchange(bytes_, bytes_ + pixel_bytes(*load->stage)));
    staged_ = memory.reserve(bytes_);
    std::ranges::stable_sort(largest_first_, std::greater{}, [](const Load* load) {
      const EncodedFile* file = source_of(*load->stage).encoded();
      return std::pair(file != nullptr ? file->bytes.size() : 0, address_of(unit_of(load)));
    });
    for (Load*& load : largest_first_) {
      if (turns_.empty() || unit_of(load) != unit_of(turns_.back().back())) turns_.emplace_back(&load, 0);
      turns_.back() = {turns_.back().data(), turns_.back().size() + 1};
    }
    loop_.emplace(turns_.size(), [this](std::size_t i) {
      video::Reading reading;
      for (const Load* load : turns_[i]) reading.expect(source_of(*load->stage));
      for (Load* load : turns_[i]) decode(*load);
    });
  }

  void finish_on_host() override {
    const TraceRange range("headrace: decode on the host");
    loop_->wait();
  }

  std::size_t scratch_bytes() const override { return bytes_; }

  void upload(ScratchCursor& cursor, CUstream stream) override {
    uploaded_ = cursor.take(bytes_);
    copy_to_gpu(uploaded_, staged_, bytes_, stream);
  }

  std::optional<View> place(const Load& load, const Store& /*store*/, ScratchCursor& /*cursor*/) override {
    return pixels_in(uploaded_, load);
  }

 private:
  View pixels_in(Address memory, const Load& load) const {
    View view = pixels_of(*load.stage);
    view.origin += memory + offsets_[load.index];
    return view;
  }

  void decode(Load& load) const try {
    load_on_host(source_of(*load.stage), load.stage->region, pixels_in(address_of(staged_), load));
  } catch (const BadFile& error) {
    load.refusal = error.what();
  }

  /// The order of decoding, since the whole part waits for the slowest file.
  std::vector<Load*> largest_first_;
  /// What one thread decodes at a time: a file, or the frames of a run.
  std::vector<std::span<Load*>> turns_;
  std::vector<std::size_t> offsets_;
  std::size_t bytes_ = 0;
  std::uint8_t* staged_ = nullptr;
  Address uploaded_ = 0;
  /// Last, so that its threads stop before the other members are destroyed.
  std::optional<BackgroundLoop> loop_;
};

class HostDecoder final : public Decoder {
 public:
  std::size_t scratch_bytes(const Stage& load) const override { return pixel_bytes(load); }

  std::unique_ptr<Decoding> stage(std::span<Load* const> loads, PinnedBuffer& memory,
                                  HeadStart* /*head_start*/) override {
    return std::make_unique<HostDecoding>(loads, memory);
  }
};

constexpr DecoderType kHostDecoder{
    [](const Source&) { return true; },
    [](int /*ordinal*/) -> std::unique_ptr<Decoder> { return std::make_unique<HostDecoder>(); }};

}  // namespace

const DecoderType& host_decoder() { return kHostDecoder; }

}  // namespace headrace::cuda
