#include "backend/cuda/decode/part_decoding.hpp"

#include <algorithm>

namespace headrace::cuda {

PartDecoding::PartDecoding(const Decoders& decoders, Plan& plan, std::span<const Task> tasks,
                           Staging& staging, const EarlyStaging* early, PageLocks& locks)
    : decoders_(decoders), plan_(plan), staging_(staging), early_(early) {
  loads.reserve(tasks.size());
  for (const Task& task : tasks) {
    for (const Stage& stage : plan.stages_of(task)) {
      if (std::holds_alternative<LoadWork>(stage.work))
        loads.push_back({&task, &stage, decoders.choose(stage)});
    }
  }
  find_locked_files(locks);
  give_statuses();
  for (std::size_t decoder = 0; decoder < decoders.host(); ++decoder) start(decoder);
  // Where other decoders are at work, the host's must wait to hear what they refuse.
  if (decodings.empty()) on_host_ = start(decoders.host());
}

void PartDecoding::find_locked_files(PageLocks& locks) {
  for (Load& load : loads) {
    const EncodedFile* file = source_of(*load.stage).encoded();
    if (load.decoder == decoders_.host() || file == nullptr || !file->may_be_read_in_place()) continue;
    LockedView& view = locks.view_of(*file->arena);
    if (!view.covers(file->bytes)) continue;
    load.locked = &view;
    if (!locked_files_) locked_files_ = std::make_shared<decltype(locked_files_)::element_type>();
    if (locked_files_->empty() || locked_files_->back() != file->owner) locked_files_->push_back(file->owner);
  }
}

void PartDecoding::give_statuses() {
  std::uint32_t* next = nullptr;
  for (Load& load : loads) {
    if (!std::get<LoadWork>(load.stage->work).moved_to_gpu || !Decoders::may_give_up(load.decoder)) continue;
    if (!std::exchange(has_statuses_, true))
      next = reinterpret_cast<std::uint32_t*>(staging_.statuses.reserve(loads.size() * sizeof *next));
    *(load.status = next++) = 0;
  }
}

void PartDecoding::conclude(std::vector<Failure>& failures) {
  for (Load& load : loads) {
    if (load.status == nullptr || *load.status == 0) continue;
    const std::size_t first = failures.size();
    fail(load, load.refusal.emplace("the GPU's decoder gave it up"), /*past_limit=*/false, failures);
    for (Failure& failure : std::span(failures).subspan(first)) failure.only_on_gpu = true;
  }
  Decoders::count(loads);
}

// Null for a decoder that has no loads.
Decoding* PartDecoding::start(std::size_t decoder) {
  std::vector<Load*> share;
  share.reserve(loads.size());
  for (Load& load : loads) {
    if (load.decoder != decoder) continue;
    load.index = share.size();
    share.push_back(&load);
  }
  PinnedBuffer& memory = staging_.for_part[decoder];
  if (share.empty()) {
    memory.pass();
    return nullptr;
  }
  for (Load* load : share) load->others = loads.size() - share.size();
  HeadStart* head_start = early_ != nullptr ? early_->head_starts[decoder].get() : nullptr;
  Decoding* decoding = decodings.emplace_back(decoders_[decoder].stage(share, memory, head_start)).get();
  for (Load* load : share) load->decoding = decoding;
  return decoding;
}

bool PartDecoding::suppose_none_refused() {
  const auto waits_for_host = [](const Load& load) { return load.decoding == nullptr; };
  if (decodings.size() != 1 || std::ranges::any_of(loads, waits_for_host)) return false;
  if (!decodings.front()->suppose_none_refused()) return false;
  staging_.for_part[decoders_.host()].pass();
  return true;
}

void PartDecoding::finish_on_host(std::size_t other_bytes, std::vector<Failure>& failures) {
  if (on_host_ == nullptr) {
    for (const auto& decoding : decodings) decoding->finish_on_host();
    pass_refusals_to_host(other_bytes, failures);
    on_host_ = start(decoders_.host());
    if (on_host_ == nullptr) return;
  }
  on_host_->finish_on_host();
  for (Load& load : loads) {
    if (load.refusal) fail(load, *load.refusal, /*past_limit=*/false, failures);
  }
}

// The planner could not allow for the pixels of refused loads, so they fail if the part has no room for them.
void PartDecoding::pass_refusals_to_host(std::size_t other_bytes, std::vector<Failure>& failures) {
  const std::size_t host = decoders_.host();
  std::size_t bytes = other_bytes + scratch_bytes();
  for (const Load& load : loads) {
    if (load.refusal || load.decoder == host) bytes += decoders_[host].scratch_bytes(*load.stage);
  }
  const bool fits = bytes <= static_cast<std::size_t>(get(Setting::ScratchBytes));
  for (Load& load : loads) {
    if (!load.refusal) continue;
    if (fits) {
      load.decoder = host;
    } else {
      fail(load, *load.refusal + ", so the host must decode it, and then " + lacks_scratch(bytes),
           /*past_limit=*/true, failures);
    }
    load.refusal.reset();
    load.status = nullptr;
  }
}

void PartDecoding::fail(const Load& load, const std::string& reason, bool past_limit,
                        std::vector<Failure>& failures) {
  for (Failure& failure : plan_.abandon(*load.task, load.stage - plan_.stages.data(), reason))
    failures.emplace_back(std::move(failure)).past_limit = past_limit;
}

std::size_t PartDecoding::scratch_bytes() const {
  std::size_t bytes = 0;
  for (const auto& decoding : decodings) bytes += decoding->scratch_bytes();
  return bytes;
}

}  // namespace headrace::cuda
