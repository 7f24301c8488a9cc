#include "runtime/submit.hpp"

#include <algorithm>
#include <thread>
#include <unordered_set>

#include "core/ranges.hpp"
#include "core/trace.hpp"
#include "runtime/devices.hpp"
#include "runtime/grouping.hpp"

namespace headrace {
namespace {

// The image between a resize's two passes can be far larger than both its input and its output.
void check_passes(std::span<const Stage> stages) {
  for (const Stage& stage : stages) {
    if (std::holds_alternative<ResampleWork>(stage.work) && !is_empty(stage.region))
      check_size("one pass of resize", {stage.region.width, stage.region.height});
  }
}

// Plans groups as tasks that each fit in scratch memory.
class JobBuilder {
 public:
  JobBuilder(Backend& backend, const JobLimits& limits, std::size_t groups)
      : backend_(backend), limits_(limits) {
    constexpr std::size_t kUsualStages = 3;
    planner_.plan().stages.reserve(groups * kUsualStages);
    planner_.plan().tasks.reserve(groups);
    task_bytes_.reserve(groups);
  }

  void add(std::span<const Grouping::Group> groups) {
    for (const Grouping::Group& group : groups) {
      add(group.outputs);
      if (!group.runs_last) first_late_ = task_bytes_.size();
    }
  }

  void append(const JobBuilder& later) {
    if (later.first_late_ > 0) first_late_ = task_bytes_.size() + later.first_late_;
    planner_.append(later.planner_);
    std::ranges::copy(later.task_bytes_, std::back_inserter(task_bytes_));
    std::ranges::copy(later.oversized_, std::back_inserter(oversized_));
  }

  /// Moves files to the GPU's optional decoders. Their tasks get parts of their own, which do not wait for
  /// the host's.
  void choose_routes() {
    Plan& plan = planner_.plan();
    if (!backend_.choose_routes(plan)) return;
    for (std::size_t i = 0; i < plan.tasks.size(); ++i) {
      Task& task = plan.tasks[i];
      const bool is_late = i >= first_late_;
      // It may get other neighbours, whose tables it does not share.
      if (is_late && plan.tables.size() > kSharedTables) task.new_tables += kSharedTables;
      const bool is_moved = keep_moves_that_fit(task);
      task_bytes_[i] = backend_.scratch_needed(plan, task);
      if (!is_moved || !is_late) continue;
      std::swap(task, plan.tasks[first_late_ + moved_]);
      std::swap(task_bytes_[i], task_bytes_[first_late_ + moved_++]);
    }
  }

  Job job(Storages writes, const Stream& stream, HeadStart* head_start) {
    Job job{planner_.plan(), {}, {}, std::move(writes), stream, head_start};
    add_parts(job, 0, first_late_);
    add_parts(job, first_late_, first_late_ + moved_);
    add_parts(job, first_late_ + moved_, task_bytes_.size());
    for (const Source* source : planner_.sources_on_gpu())
      job.reads.push_back(TensorAccess::storage(*source->on_gpu()));
    return job;
  }

  /// The outputs of files that are too large for the scratch memory. The job fills them with zeros.
  const std::vector<Failure>& oversized() const { return oversized_; }

 private:
  void add(std::span<const Output> outputs) {
    const Task& task = planner_.add_task(outputs);
    check_passes(planner_.plan().stages_of(task));
    const std::size_t bytes = backend_.scratch_needed(planner_.plan(), task);
    if (bytes <= limits_.task_bytes) {
      task_bytes_.push_back(bytes);
      return;
    }
    if (outputs.size() == 1) return give_up(outputs[0], bytes);
    planner_.remove_task();
    add(outputs.first(outputs.size() / 2));
    add(outputs.subspan(outputs.size() / 2));
  }

  // Where no step is larger than the source, one file is to blame. Otherwise the operations are.
  void give_up(Output output, std::size_t bytes) {
    const std::string reason = lacks_scratch(bytes);
    const auto stages = planner_.plan().stages_of(planner_.plan().tasks.back());
    const auto largest =
        std::ranges::max_element(stages, {}, [](const Stage& stage) { return area(stage.region); });
    const auto* load = std::get_if<LoadWork>(&largest->work);
    if (load == nullptr)
      refuse("image {} ({}): {}", output.result, output.node->source->description(), reason);
    oversized_.push_back({output.result, load->source, reason, true});
    planner_.remove_task();
    output.node = nullptr;
    add({&output, 1});
  }

  // Says whether any of the task's loads stays moved to the GPU.
  bool keep_moves_that_fit(const Task& task) {
    Plan& plan = planner_.plan();
    const bool fits = backend_.scratch_needed(plan, task) <= limits_.task_bytes;
    bool is_moved = false;
    for (Stage& stage : std::span(plan.stages).subspan(task.first_stage, task.stage_count)) {
      if (auto* load = std::get_if<LoadWork>(&stage.work)) is_moved |= load->moved_to_gpu &= fits;
    }
    return is_moved;
  }

  // Parts of about equal size, since a small last part would leave the device idle.
  void add_parts(Job& job, std::size_t first, std::size_t stop) const {
    std::size_t total = 0;
    for (std::size_t i = first; i < stop; ++i) total += task_bytes_[i];
    const std::size_t even = total / std::max<std::size_t>(divide_up(total, limits_.part_bytes), 1);
    for (std::size_t end = first; first < stop; first = end) {
      std::size_t bytes = task_bytes_[end++];
      while (end < stop && bytes <= even && bytes + task_bytes_[end] <= limits_.part_bytes)
        bytes += task_bytes_[end++];
      job.parts.push_back(std::span(job.plan.tasks).subspan(first, end - first));
    }
  }

  Backend& backend_;
  JobLimits limits_;
  Planner planner_;
  std::vector<std::size_t> task_bytes_;
  /// The first of the tasks that run last, and how many of them, from there on, have moved to the GPU.
  std::size_t first_late_ = 0;
  std::size_t moved_ = 0;
  std::vector<Failure> oversized_;
};

// Plans ranges of the groups on the pool. While no other thread helps, the caller adds its ranges straight to
// `job`, which saves copying them there.
void plan_in_ranges(JobBuilder& job, std::span<const Grouping::Group> groups, Backend& backend,
                    const JobLimits& limits) {
  const Ranges ranges(groups.size());
  std::vector<std::optional<JobBuilder>> apart(ranges.size());
  const std::thread::id caller = std::this_thread::get_id();
  std::size_t in_job = 0;
  ranges.in_parallel([&](const Ranges::Range& range) {
    const bool follows = std::this_thread::get_id() == caller && range.number == in_job;
    if (follows) ++in_job;
    JobBuilder& builder = follows ? job : apart[range.number].emplace(backend, limits, range.count);
    builder.add(groups.subspan(range.first, range.count));
  });
  for (const std::optional<JobBuilder>& builder : apart) {
    if (builder) job.append(*builder);
  }
}

std::vector<Failure> plan_and_run(std::span<const Output> outputs, const Storages& writes, Backend& backend,
                                  const Stream& stream, bool chooses_routes) {
  std::optional<TraceRange> planning("headrace: plan");
  const JobLimits limits = backend.limits(outputs.size());
  const Grouping grouping(outputs, backend, limits);
  // A small job is soon planned, and gains more where one part is launched while the next is copied.
  constexpr std::size_t kSlowToPlan = 32;
  const auto head_start = outputs.size() >= kSlowToPlan ? backend.start_on(grouping.sources) : nullptr;
  JobBuilder builder(backend, limits, grouping.groups.size());
  plan_in_ranges(builder, grouping.groups, backend, limits);
  if (chooses_routes) builder.choose_routes();
  planning.reset();

  Job job = builder.job(writes, stream, head_start.get());
  std::vector<Failure> failures = backend.run(job);
  std::ranges::copy(builder.oversized(), std::back_inserter(failures));
  return failures;
}

}  // namespace

std::vector<Failure> submit(std::span<const Output> outputs, const Storages& writes, const Device& device,
                            const Stream& stream) {
  Backend& backend = backend_of(device);
  const auto make = [&](std::span<const Output> wanted, bool chooses_routes) {
    return with_room_on(device,
                        [&] { return plan_and_run(wanted, writes, backend, stream, chooses_routes); });
  };
  std::vector<Failure> failures = make(outputs, /*chooses_routes=*/true);
  std::unordered_set<int> given_up;
  for (const Failure& failure : failures) {
    if (failure.only_on_gpu) given_up.insert(failure.result);
  }
  if (!given_up.empty()) {
    std::vector<Output> again;
    std::ranges::copy_if(outputs, std::back_inserter(again),
                         [&](const Output& output) { return given_up.contains(output.result); });
    std::erase_if(failures, [&](const Failure& failure) { return given_up.contains(failure.result); });
    std::ranges::move(make(again, /*chooses_routes=*/false), std::back_inserter(failures));
  }
  std::ranges::stable_sort(failures, {}, &Failure::result);
  const auto same_result = [](const Failure& a, const Failure& b) { return a.result == b.result; };
  failures.erase(std::unique(failures.begin(), failures.end(), same_result), failures.end());
  return failures;
}

}  // namespace headrace
