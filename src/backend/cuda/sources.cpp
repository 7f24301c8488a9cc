#include "backend/cuda/sources.hpp"

#include <algorithm>
#include <utility>

#include "backend/backend.hpp"
#include "backend/cuda/lanes.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

const Source& source_of(const Stage& load) { return *std::get<LoadWork>(load.work).source; }

std::size_t pixel_bytes(const Stage& load) { return scratch_bytes(host_pixels(load), load.region); }

// Leaves a JPEG that turns out to be irregular to decode_pixels().
void copy_scans(StagedSources& staged, Staging& staging) {
  const TraceRange range("headrace: copy scans");
  // The largest first, so that the threads end together.
  std::vector<std::pair<std::size_t, StagedSource*>> order;
  order.reserve(staged.sources.size());
  for (StagedSource& source : staged.sources) {
    if (!source.jpeg) continue;
    source.offset = std::exchange(staged.scan_bytes, staged.scan_bytes + source.jpeg->upload_bytes());
    order.emplace_back(source.jpeg->file_bytes(), &source);
  }
  std::ranges::sort(order, std::greater{});
  std::uint8_t* memory = staging.scans.reserve(staged.scan_bytes);
  parallel_for(order.size(), [&](std::size_t i) {
    StagedSource& source = *order[i].second;
    if (!source.jpeg->stage(memory + source.offset)) source.jpeg.reset();
  });
}

// An irregular scan needs room for its pixels, which nobody could plan for.
void drop_oversized(Plan& plan, StagedSources& staged, std::size_t other_bytes,
                    std::vector<Failure>& failures) {
  std::size_t bytes = other_bytes + staged.scan_bytes + staged.work_bytes;
  for (const StagedSource& source : staged.sources)
    bytes += source.jpeg ? 0 : pixel_bytes(plan.stages[source.stage]);
  if (bytes <= static_cast<std::size_t>(get(Setting::ScratchBytes))) return;
  const std::string reason =
      "its scan is irregular, so the host must decode it, and then " + lacks_scratch(bytes);
  std::erase_if(staged.sources, [&](const StagedSource& source) {
    const Stage& load = plan.stages[source.stage];
    if (source.jpeg || !JpegJob::make(source_of(load), load.region)) return false;
    for (Failure& failure : plan.abandon(*source.task, source.stage, reason))
      failures.emplace_back(std::move(failure)).past_limit = true;
    return true;
  });
}

void decode_pixels(Plan& plan, StagedSources& staged, Staging& staging, std::vector<Failure>& failures) {
  std::vector<StagedSource*> sources;
  for (StagedSource& source : staged.sources) {
    if (source.jpeg) continue;
    source.offset =
        std::exchange(staged.pixel_bytes, staged.pixel_bytes + pixel_bytes(plan.stages[source.stage]));
    sources.push_back(&source);
  }
  const Address memory = address_of(staging.pixels.reserve(staged.pixel_bytes));
  if (sources.empty()) return;
  const TraceRange range("headrace: decode on the host");
  // The whole part waits for the slowest, so the largest file starts first.
  std::ranges::stable_sort(sources, std::greater{}, [&](const StagedSource* source) {
    const SharedBytes* file = source_of(plan.stages[source->stage]).encoded();
    return file ? file->bytes.size() : 0;
  });
  std::vector<std::optional<std::string>> reasons(sources.size());
  parallel_for(sources.size(), [&](std::size_t i) {
    const Stage& load = plan.stages[sources[i]->stage];
    View view = host_pixels(load);
    view.origin += memory + sources[i]->offset;
    try {
      load_on_host(source_of(load), load.region, view);
    } catch (const BadFile& error) {
      reasons[i] = error.what();
    }
  });
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (reasons[i])
      std::ranges::move(plan.abandon(*sources[i]->task, sources[i]->stage, *reasons[i]),
                        std::back_inserter(failures));
  }
}

}  // namespace

std::size_t load_bytes(const Stage& load) {
  const std::optional<JpegJob> jpeg = JpegJob::make(source_of(load), load.region);
  if (!jpeg) return pixel_bytes(load);
  // The pixels of a scan that turns out to be irregular take the place of its working memory. That is rare,
  // so this only makes sure that a part of nothing else stays within the whole limit.
  return jpeg->upload_bytes() + std::max(jpeg->work_bytes(), pixel_bytes(load) / kPartsInScratch);
}

StagedSources stage_sources(Plan& plan, std::span<const Task> tasks, std::size_t other_bytes,
                            Staging& staging, std::vector<Failure>& failures) {
  StagedSources staged;
  staged.sources.reserve(tasks.size());
  for (const Task& task : tasks) {
    for (std::size_t i = task.first_stage; i < task.first_stage + task.stage_count; ++i) {
      const Stage& stage = plan.stages[i];
      if (std::holds_alternative<LoadWork>(stage.work))
        staged.sources.push_back({&task, i, JpegJob::make(source_of(stage), stage.region)});
    }
  }
  copy_scans(staged, staging);
  for (const StagedSource& source : staged.sources)
    staged.work_bytes += source.jpeg ? source.jpeg->work_bytes() : 0;
  drop_oversized(plan, staged, other_bytes, failures);
  decode_pixels(plan, staged, staging, failures);
  return staged;
}

}  // namespace headrace::cuda
