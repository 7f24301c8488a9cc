#include "backend/cuda/decode/video/sessions.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "backend/cuda/cuda.hpp"
#include "core/rect.hpp"

namespace headrace::cuda {
namespace {

struct VideoCounts {
  std::mutex mutex;
  std::map<std::string, std::uint64_t> counts;
};

std::optional<nvcuvid::Library> load_nvcuvid() {
  void* file = dlopen("libnvcuvid.so.1", RTLD_NOW | RTLD_LOCAL);
  if (file == nullptr) return std::nullopt;
  nvcuvid::Library library;
  bool is_complete = true;
#define HEADRACE_LOAD_NVCUVID(name, ...) \
  is_complete &= (library.name = reinterpret_cast<decltype(library.name)>(dlsym(file, #name))) != nullptr;
  HEADRACE_NVCUVID_FUNCTIONS(HEADRACE_LOAD_NVCUVID)
#undef HEADRACE_LOAD_NVCUVID
  return is_complete ? std::optional(library) : std::nullopt;
}

bool can_decode(const nvcuvid::Caps& caps, Size size) {
  constexpr int kMacroblock = 16;
  return size.width >= caps.min_width && size.height >= caps.min_height &&
         std::cmp_less_equal(size.width, caps.max_width) &&
         std::cmp_less_equal(size.height, caps.max_height) &&
         area(whole({divide_up(size.width, kMacroblock), divide_up(size.height, kMacroblock)})) <=
             caps.max_macroblocks;
}

// Reading a frame launches a kernel of the driver's, which should not wait behind the model's.
CUstream make_urgent_stream() {
  int lowest = 0;
  int highest = 0;
  CUstream stream = nullptr;
  check_nvdec(driver().cuCtxGetStreamPriorityRange(&lowest, &highest), "make a stream");
  check_nvdec(driver().cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, highest), "make a stream");
  return stream;
}

nvcuvid::Edges edges_of(Size size) {
  return {0, 0, static_cast<short>(size.width), static_cast<short>(size.height)};
}

}  // namespace

const nvcuvid::Library& nvdec() {
  static const std::optional<nvcuvid::Library> library = load_nvcuvid();
  if (!library) {
    throw NotOnNvdec(
        "the driver's libnvcuvid.so.1 was not found; in a container, add video to "
        "NVIDIA_DRIVER_CAPABILITIES");
  }
  return *library;
}

void check_nvdec(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  driver().cuGetErrorName(result, &name);
  throw NotOnNvdec(fmt::format("NVDEC cannot {} ({})", action, name != nullptr ? name : "an unknown error"));
}

void count_video(const std::string& what) {
  VideoCounts& all = process_local<VideoCounts>();
  const std::lock_guard lock(all.mutex);
  ++all.counts[what];
}

std::map<std::string, std::uint64_t> video_counts() {
  VideoCounts& all = process_local<VideoCounts>();
  const std::lock_guard lock(all.mutex);
  return all.counts;
}

// The whole coded frame comes out, at its own size, so that NVDEC never scales.
Session::Session(const Shape& shape, const Shape& most, std::shared_ptr<CUstream_st> stream)
    : shape_{shape.codec, shape.size, most.surfaces}, most_(most.size), stream_(std::move(stream)) {
  nvcuvid::Creation creation{};
  creation.codec = shape.codec;
  creation.chroma = nvcuvid::kChroma420;
  creation.flags = nvcuvid::kDedicatedEngines;
  creation.width = creation.target_width = shape.size.width;
  creation.height = creation.target_height = shape.size.height;
  creation.shown = edges_of(shape.size);
  creation.max_width = most_.width;
  creation.max_height = most_.height;
  creation.surfaces = most.surfaces;
  creation.output_surfaces = 1;
  check_nvdec(nvdec().cuvidCreateDecoder(&handle_, &creation), "make a decoder");
  count_video("decoders made");
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has found the library.
Session::~Session() { nvdec().cuvidDestroyDecoder(handle_); }

bool Session::holds(const Shape& shape) const {
  return shape.codec == shape_.codec && shape.surfaces <= shape_.surfaces &&
         lies_in(whole(shape.size), most_);
}

void Session::resize(Size size) {
  nvcuvid::Reconfiguration change{};
  change.width = change.target_width = size.width;
  change.height = change.target_height = size.height;
  change.shown = change.target = edges_of(size);
  change.surfaces = shape_.surfaces;
  check_nvdec(nvdec().cuvidReconfigureDecoder(handle_, &change), "change a decoder's size");
  shape_.size = size;
  is_reconfigured_ = true;
  count_video("decoders reconfigured");
}

nvcuvid::Caps SessionPool::caps(nvcuvid::Codec codec) {
  const std::lock_guard lock(mutex_);
  if (const auto known = caps_.find(codec); known != caps_.end()) return known->second;
  nvcuvid::Caps caps{};
  caps.codec = codec;
  caps.chroma = nvcuvid::kChroma420;
  if (nvdec().cuvidGetDecoderCaps(&caps) != CUDA_SUCCESS) caps.is_supported = 0;
  return caps_[codec] = caps;
}

// A new session gets room for the sizes so far, up to twice the longer side that it needs now.
Session::Shape SessionPool::room_for(const Session::Shape& shape, const nvcuvid::Caps& caps) {
  constexpr int kUsualSurfaces = 10;
  Size& largest = largest_[shape.codec];
  largest = {std::max(largest.width, shape.size.width), std::max(largest.height, shape.size.height)};
  const int side = 2 * std::max(shape.size.width, shape.size.height);
  const Size near{std::min(largest.width, side), std::min(largest.height, side)};
  return {shape.codec, can_decode(caps, near) ? near : shape.size, std::max(shape.surfaces, kUsualSurfaces)};
}

std::shared_ptr<Session> SessionPool::take(const Session::Shape& shape, std::size_t limit) {
  const nvcuvid::Caps limits = caps(shape.codec);
  if (!can_decode(limits, shape.size)) throw NotOnNvdec("this GPU's NVDEC does not take frames of this size");
  std::shared_ptr<Session> session;
  std::unique_lock lock(mutex_);
  const Session::Shape room = room_for(shape, limits);
  auto chosen = std::ranges::find_if(idle_, [&](const auto& idle) { return idle->is(shape); });
  if (chosen == idle_.end() && alive_ >= limit) {
    chosen = std::ranges::find_if(idle_, [&](const auto& idle) { return idle->holds(shape); });
    if (chosen == idle_.end()) chosen = idle_.begin();
  }
  if (chosen != idle_.end()) {
    session = std::move(*chosen);
    idle_.erase(chosen);
  }
  lock.unlock();

  if (session && session->holds(shape)) {
    if (!session->is(shape)) session->resize(shape.size);
    return session;
  }
  session.reset();
  auto made = std::make_unique<Session>(shape, room, streams_.take(make_urgent_stream));
  ++alive_;
  return {made.release(), [this](Session* dropped) {
            delete dropped;
            --alive_;
          }};
}

void SessionPool::give_back(std::shared_ptr<Session> session) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
}

void SessionPool::release_idle() {
  std::list<std::shared_ptr<Session>> released;
  const std::lock_guard lock(mutex_);
  released.swap(idle_);
}

}  // namespace headrace::cuda
