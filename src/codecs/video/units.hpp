// The NAL units in packets of H.264 and HEVC, whose first bytes say what a frame is needed for.
#pragma once

#include "codecs/video/run.hpp"

namespace headrace::video {

/// Reads one stream's packets. For any other codec, and for irregular packets, it gives the cautious answer.
class Units {
 public:
  /// `extradata` must outlive it.
  Units(std::string_view codec, Bytes extradata);

  struct Role {
    /// Frames refer only to their own temporal layer and lower ones.
    int layer = 0;
    /// Later frames of its own layer may need it, or it holds parameters.
    bool is_needed_in_layer = true;
    /// Only frames that are shown before its key frame may need it.
    bool is_only_for_leading = false;
  };
  Role role_of(Bytes packet) const;

  /// For a packet that its container calls a key frame: whether the frames from there on are exact without
  /// the earlier ones. Containers also mark where a picture begins to be refreshed strip by strip.
  bool starts_cleanly(Bytes packet) const;

  /// Whether the lengths of the packet's units add up.
  bool is_regular(Bytes packet) const { return split(packet).has_value(); }

  /// Whether a slice holds zeros that no encoder writes. NVDEC may decode it without complaint.
  bool has_lost_bytes(Bytes packet) const;

  /// The packet with only the start of its first slice, from which a decoder still learns the frame's format.
  std::vector<std::uint8_t> heading_of(Bytes packet) const;

  /// The packet with start codes, as hardware takes it. The first also gets the extradata's parameters.
  /// False if it is irregular.
  bool to_annex_b(Bytes packet, bool is_first, std::vector<std::uint8_t>& out) const;

 private:
  enum class Codec : std::uint8_t { Other, H264, Hevc };

  std::optional<std::vector<Bytes>> split(Bytes packet) const;
  std::optional<std::vector<Bytes>> parameter_sets() const;
  int type_of(Bytes unit) const;
  bool is_slice(Bytes unit) const;

  Codec codec_;
  Bytes extradata_;
  /// The size of the length before each unit, or 0 where start codes divide them.
  std::size_t length_bytes_ = 0;
};

}  // namespace headrace::video
