#include "backend/cuda/decode/video/engines.hpp"

#include <pthread.h>

#include <algorithm>

#include "backend/cuda/decode/routes.hpp"
#include "core/environment.hpp"
#include "core/interruption.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

// While one thread parses or reads frames, the other's pictures keep the engine busy.
constexpr int kThreadsForEngine = 2;
constexpr int kMostEngineThreads = 64;
// The others are left to the loader's workers and to staging.
constexpr int kCoresForHostThread = 2;
// With more decoders than threads, one of the right size is idle more often.
constexpr std::size_t kSessionsForThread = 2;
constexpr int kPassesToProve = 2;

constexpr std::array<std::pair<const char*, nvcuvid::Codec>, 3> kNvdecCodecs = {
    {{"H.264", nvcuvid::Codec::H264}, {"HEVC", nvcuvid::Codec::Hevc}, {"VP9", nvcuvid::Codec::Vp9}}};

VideoSupport support_of(SessionPool& sessions) {
  VideoSupport support;
  try {
    if (integer_variable("HEADRACE_NVDEC_THREADS").value_or(1) <= 0)
      throw NotOnNvdec("HEADRACE_NVDEC_THREADS turns NVDEC off");
    for (const auto& [name, codec] : kNvdecCodecs) {
      const nvcuvid::Caps caps = sessions.caps(codec);
      if (caps.is_supported == 0 || (codec == nvcuvid::Codec::Vp9 && !video::is_vp9_left_to_gpu())) continue;
      support.codecs.emplace_back(name);
      support.engines = std::max({support.engines, int{caps.engines}, 1});
    }
    if (support.codecs.empty()) throw NotOnNvdec("this GPU has no NVDEC that the process may use");
  } catch (const NotOnNvdec& error) {
    support.absence = error.what();
  }
  return support;
}

bool has_ended(const RunJob& job) { return job.state > RunJob::State::Running; }

}  // namespace

VideoSupport video_support(const Device& device) {
  const std::shared_ptr<void> scope = enter(device);
  SessionPool sessions;
  return support_of(sessions);
}

void Engines::start_threads() {
  const VideoSupport support = support_of(sessions_);
  absence_ = support.absence.empty() ? "no thread could be started" : support.absence;
  has_started_ = true;
  if (support.engines == 0) return;
  auto* const context = as_handle<CUcontext>(current_context());
  const auto wanted = std::min<std::size_t>(
      integer_variable("HEADRACE_NVDEC_THREADS").value_or(kThreadsForEngine * support.engines),
      kMostEngineThreads);
  while (engine_threads_ < wanted && start_thread([=, this] { serve(context, false); })) ++engine_threads_;
  for (auto i = get(Setting::Threads) / kCoresForHostThread; i > 0; --i)
    start_thread([=, this] { serve(context, true); });
}

void Engines::add(std::span<RunJob> jobs) {
  const std::lock_guard lock(mutex_);
  if (!has_started_) start_threads();
  if (routing() == Routing::Host) return;
  for (RunJob& job : jobs) {
    if (engine_threads_ == 0) {
      count_video(absence_);
    } else {
      queue_.push_back(&job);
      job.state = RunJob::State::Queued;
    }
  }
  queued_.notify_all();
}

void Engines::await(std::span<const RunJob> jobs) {
  for (;; Interruptible::poll()) {
    std::unique_lock lock(mutex_);
    if (ended_.wait_for(lock, Interruptible::kInterval / 2,
                        [&] { return std::ranges::all_of(jobs, has_ended); }))
      return;
  }
}

void Engines::withdraw(std::span<RunJob> jobs) {
  std::unique_lock lock(mutex_);
  for (RunJob& job : jobs) {
    if (job.state != RunJob::State::Queued) continue;
    std::erase(queue_, &job);
    job.state = RunJob::State::LeftToHost;
  }
  ended_.wait(lock, [&] { return std::ranges::all_of(jobs, has_ended); });
}

void Engines::serve(CUcontext context, bool is_on_host) {
  pthread_setname_np(pthread_self(), "headrace-video");
  const std::size_t weight = is_on_host ? 0 : 1;
  for (std::unique_lock lock(mutex_);;) {
    queued_.wait(lock, [&] {
      if (!is_on_host) return !queue_.empty();
      return routing() != Routing::Gpu && queue_.size() > engine_threads_ - busy_engine_threads_;
    });
    RunJob& job = *queue_.front();
    queue_.pop_front();
    job.state = RunJob::State::Running;
    busy_engine_threads_ += weight;
    lock.unlock();
    bool is_decoded = false;
    try {
      if (is_on_host) {
        decode_on_host(job.frames);
        count_video("runs on the host");
        is_decoded = true;
      } else {
        const ContextScope scope(context);
        is_decoded = decodes_on_nvdec(job);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The caller tries again on the host, and gets that error.
    }
    lock.lock();
    busy_engine_threads_ -= weight;
    job.state = is_decoded ? RunJob::State::Decoded : RunJob::State::LeftToHost;
    ended_.notify_all();
  }
}

bool Engines::decodes_on_nvdec(const RunJob& job) try {
  const TraceRange range("headrace: NVDEC");
  prove(job, decode_on_nvdec(job.frames, sessions_, kSessionsForThread * engine_threads_));
  count_video("runs on NVDEC");
  return true;
} catch (const NotOnNvdec& error) {
  count_video(error.what());
  return false;
}

// The standards define every bit, but a driver could still scale, pad or lay out a frame in a way that we do
// not expect.
void Engines::prove(const RunJob& job, const KindOfPass& kind) {
  std::unique_lock lock(mutex_);
  int& passes = proofs_[kind];
  if (passes >= 0 && passes < kPassesToProve) {
    lock.unlock();
    std::vector<Planes> expected = job.frames;
    std::vector<std::vector<std::uint8_t>> memory;
    for (Planes& planes : expected) planes.luma = memory.emplace_back(Planes::bytes_of(planes.region)).data();
    decode_on_host(expected);
    bool matches = true;
    for (std::size_t i = 0; i < expected.size(); ++i)
      matches &= std::equal(memory[i].begin(), memory[i].end(), job.frames[i].luma);
    count_video(matches ? "proofs" : "failed proofs");
    lock.lock();
    passes = matches && passes >= 0 ? passes + 1 : -1;
  }
  if (passes < 0) throw NotOnNvdec("NVDEC's pixels have differed from the host's");
}

}  // namespace headrace::cuda
