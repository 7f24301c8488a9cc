#include "backend/cuda/decode/jpeg/locked_scans.hpp"

namespace headrace::cuda {
namespace {

// A copy that goes on to the next scan also takes the headers between the two, unless they are longer than
// this.
std::size_t longest_gap(const EncodedFile& file) { return file.survey.bytes / 4 + 2048; }

std::size_t count_bytes(const EncodedFile& file) {
  return round_up(StuffedScan::chunk_count(file.survey.bytes) * sizeof(int), ScratchCursor::kAlignment);
}

}  // namespace

std::size_t LockedScans::scratch_bytes(const EncodedFile& file) {
  return file.survey.bytes + longest_gap(file) + count_bytes(file) + 2 * ScratchCursor::kAlignment;
}

std::size_t LockedScans::add(const EncodedFile& file, const LockedView& view) {
  const auto scan = file.bytes.subspan(jpeg::header_of(file).scan, file.survey.bytes);
  const auto past_run = [&] { return address_of(scan.data()) - address_of(runs_.back().bytes.data()); };
  if (runs_.empty() || runs_.back().view != &view ||
      past_run() > runs_.back().bytes.size() + longest_gap(file)) {
    // A copy is quickest between addresses that are aligned alike.
    constexpr std::size_t kAlignment = ScratchCursor::kAlignment;
    const std::size_t offset = round_up(uploaded_bytes_, kAlignment) + address_of(scan.data()) % kAlignment;
    runs_.push_back({&view, scan, offset});
  }
  Run& run = runs_.back();
  run.bytes = {run.bytes.data(), std::max(run.bytes.size(), past_run() + scan.size())};
  uploaded_bytes_ = run.offset + run.bytes.size();
  work_bytes_ += count_bytes(file);
  return run.offset + past_run();
}

void LockedScans::upload(ScratchCursor& cursor, CUstream stream) {
  uploaded_ = cursor.take(uploaded_bytes_);
  for (const Run& run : runs_) run.view->upload(uploaded_ + run.offset, run.bytes, stream);
}

void LockedScans::place(const EncodedFile& file, std::size_t offset, Address words, ScratchCursor& cursor) {
  scans_.push_back({uploaded_ + offset, words, cursor.take(count_bytes(file)), file.survey.bytes});
}

void LockedScans::launch(Commands& commands) const {
  const Address uploaded = commands.put<StuffedScan>(scans_);
  for (const Kernel kernel : {Kernel::hr_count_stuffing, Kernel::hr_drop_stuffing})
    commands.launch(kernel, scans_, uploaded,
                    [](const StuffedScan& scan) { return StuffedScan::chunk_count(scan.size); });
}

}  // namespace headrace::cuda
