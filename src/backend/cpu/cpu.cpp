#include "backend/cpu/cpu.hpp"

#include <cstring>
#include <limits>
#include <mutex>

#include "backend/cpu/direct.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/stages.hpp"
#include "codecs/frames.hpp"
#include "core/process.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"
#include "headrace/settings.hpp"

namespace headrace::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::shared_ptr<Storage> allocate(std::size_t bytes, const Stream& /*stream*/) override {
    return results_.allocate(bytes);
  }

  std::shared_ptr<Storage> adopt(Address address, std::shared_ptr<void> owner,
                                 const Stream& /*stream*/) override {
    return std::make_shared<Storage>(Device::cpu(), address, std::move(owner));
  }

  void copy(const std::shared_ptr<Storage>& /*from*/, Address address, const std::shared_ptr<Storage>& to,
            std::size_t bytes, const Stream& /*stream*/) override {
    if (bytes > 0) std::memcpy(pointer_to<void>(to->address()), pointer_to<const void>(address), bytes);
  }

  void make_ready_on(Storage& /*storage*/, const Stream& /*stream*/) override {}

  void wait_until_ready(Storage& /*storage*/) override {}

  MemoryInfo memory() override { return results_.info(); }

  void empty_cache() override { results_.empty_cache(); }

  JobLimits limits(std::size_t output_count) override {
    // A task runs on one thread. Outputs of one source stay in one task unless that would leave threads idle.
    constexpr std::size_t kUsualViews = 16;
    constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max() / 2;
    const auto share = divide_up<std::size_t>(output_count, get(Setting::Threads));
    return {std::max(kUsualViews, share), std::min(kUsualViews, share), kAny, kAny};
  }

  std::size_t scratch_needed(const Plan& /*plan*/, const Task& task) override { return task.scratch_bytes; }

  std::vector<Failure> run(Job& job) override {
    const TraceRange range("headrace: compute on the CPU");
    Plan& plan = job.plan;
    std::mutex mutex;
    std::vector<Failure> failures;
    parallel_for(plan.tasks.size(), [&](std::size_t index) {
      const Task& task = plan.tasks[index];
      const std::shared_ptr<Storage> scratch = borrow_scratch(task.scratch_bytes);
      video::Reading reading;
      for (const Stage& stage : plan.stages_of(task)) {
        if (const auto* load = std::get_if<LoadWork>(&stage.work)) reading.expect(*load->source);
      }
      for (std::size_t i = task.first_stage; i < task.first_stage + task.stage_count; ++i) {
        stop_if_dropped();
        try {
          run_stage(plan, plan.stages[i], scratch->address());
        } catch (const BadFile& error) {
          const std::vector<Failure> lost = plan.abandon(task, i, error.what());
          run_stage(plan, plan.stages[i], scratch->address());
          const std::lock_guard lock(mutex);
          failures.insert(failures.end(), lost.begin(), lost.end());
        }
      }
    });
    return failures;
  }

  void run_direct(const DirectJob& job) override { run_direct_job(job); }

  std::size_t encode(const EncodeJob& job) override {
    encode_jpeg_on_host(job.rasters, job.options, job.sink);
    return job.rasters.size();
  }

 private:
  ResultMemory results_;
};

}  // namespace

Backend& backend() { return process_local<CpuBackend>(); }

}  // namespace headrace::cpu
