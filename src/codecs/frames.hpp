// Frames of videos as sources. A frame is a file whose bytes are its run (see video/run.hpp), and whose
// header names its packet.
#pragma once

#include <vector>

#include "codecs/source.hpp"

namespace headrace::video {

const FileFormat& file_format();

/// The source of a frame, or nothing unless the bytes are a run with this packet.
std::optional<Source> open_frame(SharedBytes run, int packet, std::string name);

/// Null unless the source is a frame.
inline const EncodedFile* frame_of(const Source& source) {
  const EncodedFile* file = source.encoded();
  return file != nullptr && file->format == &file_format() ? file : nullptr;
}

/// Null unless the source is a file that Pillow could be given.
inline const EncodedFile* image_file_of(const Source& source) {
  return frame_of(source) == nullptr ? source.encoded() : nullptr;
}

/// Stands for what must be decoded to get a source: its run if it is a frame, and else itself.
inline const void* unit_of_decoding(const Source& source) {
  const EncodedFile* frame = frame_of(source);
  return frame != nullptr ? static_cast<const void*>(frame->bytes.data()) : &source;
}

inline int packet_of(const EncodedFile& frame) { return frame.header<int>(); }

struct AvFrame;
/// A decoded frame, whose `pts` is the number of its packet.
using Picture = std::shared_ptr<const AvFrame>;

/// The picture of a frame, from the host's decoder. Throws BadFile.
///
/// A thread keeps its decoder until a run's last frame is taken, so frames that are asked for in the order of
/// showing cost one pass, even over many calls.
Picture picture_of(const EncodedFile& frame);

/// While it lives, the frames that this thread was told to expect cost one pass in any order.
class Reading {
 public:
  Reading();
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading();

  /// Sources that are no frames are ignored.
  void expect(const Source& source);

 private:
  friend Picture picture_of(const EncodedFile& frame);

  struct Expected {
    const std::uint8_t* run;
    int packet;
    /// Set if the decoder has passed it on the way to another.
    Picture picture = nullptr;
  };

  std::vector<Expected> expected_;
  Reading* outer_;
};

}  // namespace headrace::video
