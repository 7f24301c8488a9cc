// Decodes the frames of a run on the host, so that neighbours share the work.
#include <utility>

#include "codecs/video/ffmpeg.hpp"
#include "core/errors.hpp"
#include "core/thread_pool.hpp"

namespace headrace::video {
namespace {

// A decoder on its way through a run. It does not keep the run's bytes.
class Cursor {
 public:
  Cursor(const SharedBytes& bytes, const Run& run)
      : owner_(bytes.owner),
        start_(bytes.bytes.data()),
        decoder_(run.coding(), run.extradata()),
        has_passed_(run.size()) {}

  bool can_reach(const SharedBytes& bytes, int packet) const {
    // The address alone could be that of a later run.
    return start_ == bytes.bytes.data() && !owner_.owner_before(bytes.owner) &&
           !bytes.owner.owner_before(owner_) && !has_passed_[packet];
  }

  /// Null at the end, which an error brings forward.
  Picture next(const Run& run) {
    for (;;) {
      try {
        if (Picture picture = decoder_.receive()) {
          if (picture->pts < 0 || picture->pts >= run.size()) continue;
          has_passed_[picture->pts] = true;
          return picture;
        }
        if (is_finished_) return nullptr;
        is_finished_ = sent_ == run.size() || error_;
        if (is_finished_) {
          decoder_.finish();
        } else {
          ++sent_;
          decoder_.send(run.packet(sent_ - 1), sent_ - 1);
        }
      } catch (const BadFile& error) {
        const bool is_leading = sent_ > 1 && sent_ - 1 <= run.header().last_leading;
        if (!error_ && !is_leading) error_ = {sent_ - 1, error.what()};
        if (is_finished_) return nullptr;
      }
      stop_if_dropped();
    }
  }

  /// Whether the packet came before any that the decoder refused.
  bool trusts(int packet) const { return !error_ || packet < error_->first; }

  std::string why_missing() const {
    return error_ ? error_->second : "its packet holds no picture, or the frames that it needs are missing";
  }

 private:
  std::weak_ptr<const void> owner_;
  const std::uint8_t* start_;
  HostDecoder decoder_;
  std::vector<bool> has_passed_;
  int sent_ = 0;
  bool is_finished_ = false;
  /// The first packet that was refused, and why.
  std::optional<std::pair<int, std::string>> error_;
};

thread_local Reading* current_reading = nullptr;
thread_local std::unique_ptr<Cursor> kept_cursor;

}  // namespace

Reading::Reading() : outer_(std::exchange(current_reading, this)) {}

Reading::~Reading() { current_reading = outer_; }

void Reading::expect(const Source& source) {
  if (const EncodedFile* frame = frame_of(source))
    expected_.push_back({frame->bytes.data(), packet_of(*frame)});
}

Picture picture_of(const EncodedFile& frame) {
  const auto expected = [&](std::int64_t packet) -> Reading::Expected* {
    if (current_reading == nullptr) return nullptr;
    for (Reading::Expected& entry : current_reading->expected_) {
      if (entry.run == frame.bytes.data() && entry.packet == packet) return &entry;
    }
    return nullptr;
  };
  const int packet = packet_of(frame);
  if (Reading::Expected* entry = expected(packet)) {
    entry->run = nullptr;
    if (entry->picture) return std::move(entry->picture);
  }

  const Run run(frame.bytes);
  // A signal's handler may decode on this thread too, so the cursor is not left where that would find it.
  std::unique_ptr<Cursor> cursor = std::move(kept_cursor);
  if (!cursor || !cursor->can_reach(frame, packet)) cursor = std::make_unique<Cursor>(frame, run);
  Picture picture;
  while ((picture = cursor->next(run))) {
    if (!cursor->trusts(static_cast<int>(picture->pts))) continue;
    if (picture->pts == packet) break;
    if (Reading::Expected* entry = expected(picture->pts)) entry->picture = picture;
  }
  const std::string reason = picture ? "" : cursor->why_missing();
  if (packet != run.header().last_wanted) kept_cursor = std::move(cursor);
  if (!picture) throw BadFile(reason);
  return picture;
}

}  // namespace headrace::video
