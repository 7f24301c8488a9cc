#include "backend/cuda/decode/sources.hpp"

#include <algorithm>
#include <utility>

#include "backend/backend.hpp"
#include "backend/cuda/memory/lanes.hpp"
#include "core/trace.hpp"

namespace headrace::cuda {
namespace {

const Source& source_of(const Stage& load) { return *std::get<LoadWork>(load.work).source; }

std::size_t bytes_as_pixels(const Stage& load) { return scratch_bytes(host_pixels(load), load.region); }

}  // namespace

std::size_t load_bytes(const Stage& load) {
  const std::optional<JpegJob> jpeg = JpegJob::make(source_of(load), load.region);
  if (!jpeg) return bytes_as_pixels(load);
  // The pixels of a scan that turns out to be irregular take the place of its working memory. That is rare,
  // so this only makes sure that a part of nothing else stays within the whole limit.
  const ScanUpload upload(jpeg->file());
  return upload.bytes + std::max(jpeg->work_bytes(upload), bytes_as_pixels(load) / kPartsInScratch);
}

StagedSources::StagedSources(Plan& plan, std::span<const Task> tasks, Staging& staging, ScanCopies* early)
    : plan_(plan), staging_(staging) {
  sources.reserve(tasks.size());
  for (const Task& task : tasks) {
    for (std::size_t i = task.first_stage; i < task.first_stage + task.stage_count; ++i) {
      const Stage& stage = plan.stages[i];
      if (std::holds_alternative<LoadWork>(stage.work))
        sources.push_back({&task, i, JpegJob::make(source_of(stage), stage.region)});
    }
  }
  const bool has_scans =
      std::ranges::any_of(sources, [](const StagedSource& source) { return source.jpeg.has_value(); });
  if (has_scans && (early == nullptr || !find_uploads(*early))) {
    std::vector<ScanUpload> uploads;
    for (const StagedSource& source : sources) {
      if (source.jpeg) uploads.emplace_back(source.jpeg->file());
    }
    copies_ = &own_copies_.emplace(std::move(uploads), staging.scans);
    find_uploads(*copies_);
    return;
  }
  staging.scans.pass();
  // Any scan may turn out to need the host, so only a part without scans knows its decodes by now.
  if (has_scans) {
    copies_ = early;
  } else {
    start_decoding();
  }
}

bool StagedSources::find_uploads(const ScanCopies& copies) {
  return std::ranges::all_of(sources, [&](StagedSource& source) {
    return !source.jpeg || (source.upload = copies.find(&source.jpeg->file())) != nullptr;
  });
}

void StagedSources::finish(std::size_t other_bytes, std::vector<Failure>& failures) {
  if (copies_ != nullptr) {
    copies_->wait(/*keep_cache=*/!own_copies_);
    gather_scans();
    drop_oversized(other_bytes, failures);
    start_decoding();
  }
  if (!decoding_) return;
  const TraceRange range("headrace: decode on the host");
  decoding_->wait();
  for (const auto& [source, reason] : decodes_) {
    if (reason)
      std::ranges::move(plan_.abandon(*source->task, source->stage, *reason), std::back_inserter(failures));
  }
}

// Scans that are neighbours in staging memory, as nearly all are, share an upload.
void StagedSources::gather_scans() {
  std::vector<std::pair<const std::uint8_t*, StagedSource*>> regular;
  regular.reserve(sources.size());
  for (StagedSource& source : sources) {
    if (source.jpeg && !source.upload->regular) source.jpeg.reset();
    if (source.jpeg) regular.emplace_back(source.upload->host, &source);
  }
  std::ranges::sort(regular);
  for (const auto& [host, source] : regular) {
    const std::size_t bytes = source->upload->bytes;
    if (scans.empty() || std::to_address(scans.back().end()) != host) scans.emplace_back(host, 0);
    scans.back() = {scans.back().data(), scans.back().size() + bytes};
    source->offset = std::exchange(scan_bytes, scan_bytes + bytes);
    work_bytes += source->jpeg->work_bytes(*source->upload);
  }
}

// An irregular scan needs room for its pixels, which nobody could plan for.
void StagedSources::drop_oversized(std::size_t other_bytes, std::vector<Failure>& failures) {
  std::size_t bytes = other_bytes + scan_bytes + work_bytes;
  for (const StagedSource& source : sources)
    bytes += source.jpeg ? 0 : bytes_as_pixels(plan_.stages[source.stage]);
  if (bytes <= static_cast<std::size_t>(get(Setting::ScratchBytes))) return;
  const std::string reason =
      "its scan is irregular, so the host must decode it, and then " + lacks_scratch(bytes);
  std::erase_if(sources, [&](const StagedSource& source) {
    if (source.jpeg || source.upload == nullptr) return false;
    for (Failure& failure : plan_.abandon(*source.task, source.stage, reason))
      failures.emplace_back(std::move(failure)).past_limit = true;
    return true;
  });
}

void StagedSources::start_decoding() {
  for (StagedSource& source : sources) {
    if (source.jpeg) continue;
    source.offset = std::exchange(pixel_bytes, pixel_bytes + bytes_as_pixels(plan_.stages[source.stage]));
    decodes_.push_back({&source, {}});
  }
  const Address memory = address_of(staging_.pixels.reserve(pixel_bytes));
  if (decodes_.empty()) return;
  // The whole part waits for the slowest, so the largest file starts first.
  std::ranges::stable_sort(decodes_, std::greater{}, [&](const Decode& decode) {
    const SharedBytes* file = source_of(plan_.stages[decode.source->stage]).encoded();
    return file ? file->bytes.size() : 0;
  });
  decoding_.emplace(decodes_.size(), [this, memory](std::size_t i) {
    const Stage& load = plan_.stages[decodes_[i].source->stage];
    View view = host_pixels(load);
    view.origin += memory + decodes_[i].source->offset;
    try {
      load_on_host(source_of(load), load.region, view);
    } catch (const BadFile& error) {
      decodes_[i].reason = error.what();
    }
  });
}

}  // namespace headrace::cuda
