#include "runtime/submit.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/trace.hpp"
#include "runtime/devices.hpp"

namespace headrace {
namespace {

const Source* source_of(const Output& output) {
  return output.node != nullptr ? output.node->source : nullptr;
}

using Grouped = std::vector<std::pair<std::size_t, std::size_t>>;

// Each output's group and index, sorted. Outputs of one source, or of sources that are mixed, form a group.
// The groups whose first source runs last are numbered from `outputs.size()`.
Grouped grouped_by_source(std::span<const Output> outputs, const Backend& backend) {
  std::unordered_map<const Source*, std::size_t> groups(outputs.size());
  Grouped order;
  order.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Source* source = source_of(outputs[i]);
    const Source* partner = source != nullptr ? outputs[i].node->partner : nullptr;
    const auto known = partner != nullptr ? groups.find(partner) : groups.end();
    const bool last = source != nullptr && backend.runs_last(*source);
    const std::size_t fresh = last ? outputs.size() + i : i;
    const std::size_t group =
        groups.try_emplace(source, known != groups.end() ? known->second : fresh).first->second;
    if (partner != nullptr) groups.try_emplace(partner, group);
    order.emplace_back(group, i);
  }
  std::sort(order.begin(), order.end());
  return order;
}

std::vector<const Source*> sources_in(const Grouped& order, std::span<const Output> outputs) {
  std::vector<const Source*> sources;
  sources.reserve(order.size());
  for (const auto& [group, index] : order) {
    const Source* source = source_of(outputs[index]);
    if (source != nullptr && (sources.empty() || sources.back() != source)) sources.push_back(source);
  }
  return sources;
}

// The image between a resize's two passes can be far larger than both its input and its output.
void check_passes(std::span<const Stage> stages) {
  for (const Stage& stage : stages) {
    if (std::holds_alternative<ResampleWork>(stage.work) && !is_empty(stage.region))
      check_size("one pass of resize", {stage.region.width, stage.region.height});
  }
}

class JobBuilder {
 public:
  JobBuilder(Backend& backend, std::span<const Output> outputs)
      : backend_(backend), limits_(backend.limits(outputs.size())) {
    const TraceRange range("headrace: plan");
    constexpr std::size_t kUsualStages = 3;
    planner_.plan().stages.reserve(outputs.size() * kUsualStages);
    const Grouped order = grouped_by_source(outputs, backend);
    // A small job is soon planned, and gains more where one part is launched while the next is copied.
    constexpr std::size_t kSlowToPlan = 100;
    if (outputs.size() >= kSlowToPlan) head_start_ = backend.start_on(sources_in(order, outputs));
    std::vector<Output> task;
    std::size_t sources = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
      const Output& output = outputs[order[i].second];
      sources += task.empty() || source_of(task.back()) != source_of(output) ? 1 : 0;
      task.push_back(output);
      const bool full =
          task.size() == limits_.outputs_in_task ||
          (output.node != nullptr && output.node->partner != nullptr && sources >= limits_.sources_in_task);
      if (full || i + 1 == order.size() || order[i + 1].first != order[i].first) {
        add(task);
        if (order[i].first < outputs.size()) first_on_host_ = task_bytes_.size();
        task.clear();
        sources = 0;
      }
    }
  }

  Job job(Storages writes, const Stream& stream) {
    Job job{planner_.plan(), {}, {}, std::move(writes), stream, head_start_.get()};
    add_parts(job, 0, first_on_host_);
    add_parts(job, first_on_host_, task_bytes_.size());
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
    if (load == nullptr) refuse("image {} ({}): {}", output.result, source_of(output)->description(), reason);
    oversized_.push_back({output.result, load->source, reason, true});
    planner_.remove_task();
    output.node = nullptr;
    add({&output, 1});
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
  std::unique_ptr<HeadStart> head_start_;
  Planner planner_;
  std::vector<std::size_t> task_bytes_;
  /// The first of the tasks that are kept apart for their host decodes.
  std::size_t first_on_host_ = 0;
  std::vector<Failure> oversized_;
};

}  // namespace

std::vector<Failure> submit(std::span<const Output> outputs, const Storages& writes, const Device& device,
                            const Stream& stream) {
  Backend& backend = backend_of(device);
  std::vector<Failure> failures = with_room_on(device, [&] {
    JobBuilder builder(backend, outputs);
    Job job = builder.job(writes, stream);
    std::vector<Failure> found = backend.run(job);
    std::ranges::copy(builder.oversized(), std::back_inserter(found));
    return found;
  });
  std::ranges::stable_sort(failures, {}, &Failure::result);
  const auto same_result = [](const Failure& a, const Failure& b) { return a.result == b.result; };
  failures.erase(std::unique(failures.begin(), failures.end(), same_result), failures.end());
  return failures;
}

}  // namespace headrace
