// What the runtime asks of the CPU or of one CUDA context.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codecs/encoding.hpp"
#include "core/errors.hpp"
#include "core/storage.hpp"
#include "headrace/settings.hpp"
#include "plan/plan.hpp"

namespace headrace {

using Storages = std::vector<std::shared_ptr<Storage>>;

/// Work on a job's sources that a back end does while the job is planned.
struct HeadStart {
  virtual ~HeadStart() = default;
};

/// A plan, and the memory outside scratch that it touches.
struct Job {
  Plan& plan;
  /// Runs of the plan's tasks. Each fits in scratch memory.
  std::vector<std::span<const Task>> parts;
  Storages reads;
  Storages writes;
  Stream stream;
  HeadStart* head_start = nullptr;
};

/// Images to encode, and the memory that holds them.
struct EncodeJob {
  std::span<const Raster> rasters;
  const JpegOptions& options;
  const Storages& reads;
  const Stream& stream;
  const FileSink& sink;
};

struct DirectJob;

/// How a back end wants a job cut up.
struct JobLimits {
  /// Outputs that share a source are one task up to this many; more are split, and decode it again.
  std::size_t outputs_in_task;
  /// Likewise for the sources of outputs that are mixed with each other, which can chain a whole batch.
  std::size_t sources_in_task;
  /// Tasks are gathered into parts up to this much scratch memory.
  std::size_t part_bytes;
  /// No single image may need more.
  std::size_t task_bytes;
};

/// Why an image that needs `bytes` of scratch memory is refused.
inline std::string lacks_scratch(std::size_t bytes) {
  return fmt::format(
      "it needs {} MiB of scratch memory, but the limit is {} MiB; raise settings.scratch_bytes, or use the "
      "CPU",
      (bytes >> 20) + 1, get(Setting::ScratchBytes) >> 20);
}

/// Any thread may call any of these. Streams and storage belong to this back end's device, unless stated.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Memory whose first use is on `stream`.
  virtual std::shared_ptr<Storage> allocate(std::size_t bytes, const Stream& stream) = 0;
  /// Storage for the caller's memory, whose values are ready on `stream`.
  virtual std::shared_ptr<Storage> adopt(Address address, std::shared_ptr<void> owner,
                                         const Stream& stream) = 0;
  /// Copies to the start of `to` from `address` in `from`. One is this device's, and the other any device's.
  /// Any copy to or from host memory has finished on return.
  virtual void copy(const std::shared_ptr<Storage>& from, Address address, const std::shared_ptr<Storage>& to,
                    std::size_t bytes, const Stream& stream) = 0;
  /// `stream` may be of any context.
  virtual void make_ready_on(Storage& storage, const Stream& stream) = 0;
  /// Waits on the host until `storage` has its values.
  virtual void wait_until_ready(Storage& storage) = 0;
  virtual MemoryInfo memory() = 0;
  /// Gives back the memory that is only kept for reuse.
  virtual void empty_cache() {}

  virtual JobLimits limits(std::size_t output_count) = 0;
  /// Whether the source should be in a part of its own kind, after the others. A GPU says so of files that
  /// the host may have to decode, and works on the rest of the batch meanwhile.
  virtual bool runs_last(const Source& /*source*/) const { return false; }
  /// Sets LoadWork::moved_to_gpu where that ends the job sooner, and says whether it did anywhere.
  virtual bool choose_routes(Plan& /*plan*/) const { return false; }
  /// Given most of a job's sources, in the order of its tasks. They outlive the result, which may be null.
  virtual std::unique_ptr<HeadStart> start_on(std::span<const Source* const> /*sources*/) { return nullptr; }
  virtual std::size_t scratch_needed(const Plan& plan, const Task& task) = 0;
  /// Queues the job. The outputs of a source that cannot be decoded become zeros, and are listed.
  virtual std::vector<Failure> run(Job& job) = 0;
  /// Queues work that has no plan.
  virtual void run_direct(const DirectJob& job) = 0;

  /// Whether the back end's encoder has room for this image.
  virtual bool encodes(const Raster& /*raster*/, const JpegOptions& /*options*/) const { return true; }
  /// Writes the files of the first images, at least one, and returns how many.
  virtual std::size_t encode(const EncodeJob& job) = 0;
};

}  // namespace headrace
