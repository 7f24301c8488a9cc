// What the host tells the progressive decoder about one region of one file.
//
// Decoding has two phases. First each scan is *walked*, which is serial: it finds where each block's codes
// start, and keeps a *note* of that (walk_ac.hpp, walk_dc.hpp). With the notes, all blocks can then be read
// at once, each from all of its scans (read_block.hpp). So no array of coefficients ever exists.
//
// A *chain* is the AC scans of one component, or all DC scans. Different chains do not depend on each other,
// and each is walked either on the GPU or on the host (host_walk.hpp).
//
// A job has two buffers: the *upload*, which the host fills, and the *work* memory, which starts as junk.
#pragma once

#include "codecs/jpeg/progressive/band.hpp"
#include "headrace/geometry.hpp"

namespace headrace::jpeg::progressive {

/// Other chains have the number of their component.
constexpr int kDcChain = -1;

/// For an AC scan, the bit at which a block starts. For a first DC scan, the block's DC in 16 bits.
using Note = std::uint32_t;
/// Set in a note if the scan has no codes for the block: an earlier block's symbol, or the data, has ended
/// it.
constexpr Note kNoCodes = 1U << 31;

/// The data between two restart markers.
struct Segment {
  SegmentWords words;
  std::uint32_t first_bit;
  /// libjpeg finishes an MCU that reads past this with zeros, and leaves out the segment's later ones.
  std::uint32_t end_bit;
};

/// How many blocks of a component an MCU has, and the place of the first among all its blocks.
struct McuPart {
  int across, down;
  int first;
};

struct Scan {
  Band band;
  int mcus_across;
  std::uint32_t mcus_in_segment;
  std::uint32_t mcu_length;
  /// Empty for a component that the scan does not hold.
  McuPart parts[kMostComponents];
  /// The rows of MCUs that hold wanted blocks. Each of their blocks has a note.
  std::uint32_t first_mcu, stop_mcu;

  /// Offsets in the upload. A first DC scan has a spec for each of the file's components, and an AC scan one.
  std::size_t specs, segment_ends, words;
  /// The offset of an AC scan's HuffmanTable in the work memory.
  std::size_t table;
  /// An offset in the upload if the host walks the scan, and else in the work memory.
  std::size_t notes;
  bool walked_on_host;
};

struct Plane {
  /// The wanted blocks.
  Rect blocks;
  /// Its AC scans, in the order of the file.
  int first_scan, stop_scan;
  /// In zigzag order.
  std::uint16_t quantisers[kBlockSize];
  /// Offsets in the work memory: a Mask of the non-zero coefficients of each block up to the last wanted row,
  /// and the samples of the wanted blocks.
  std::size_t masks, samples;
  int pitch;
};

/// The start of the upload. The Scans follow it, with those of the DC first.
struct Frame {
  int component_count;
  int dc_scan_count;
  Plane planes[kMostComponents];
};

struct Job {
  Address upload;
  Address work;

  HR_SHARED const Frame& frame() const { return *pointer_to<const Frame>(upload); }
  HR_SHARED const Scan& scan(int index) const {
    return pointer_to<const Scan>(upload + sizeof(Frame))[index];
  }
  HR_SHARED const HuffmanSpec* specs(const Scan& scan) const {
    return pointer_to<const HuffmanSpec>(upload + scan.specs);
  }
  HR_SHARED HuffmanTable& table(const Scan& scan) const {
    return *pointer_to<HuffmanTable>(work + scan.table);
  }
  HR_SHARED Mask* masks(const Plane& plane) const { return pointer_to<Mask>(work + plane.masks); }

  /// `block` counts all the scan's blocks, and is in a wanted row.
  HR_SHARED Note& note(const Scan& scan, std::uint32_t block) const {
    return pointer_to<Note>((scan.walked_on_host ? upload : work) +
                            scan.notes)[block - scan.first_mcu * scan.mcu_length];
  }

  HR_SHARED Segment segment(const Scan& scan, std::uint32_t index) const {
    const auto* ends = pointer_to<const std::uint32_t>(upload + scan.segment_ends);
    return {{pointer_to<const std::uint32_t>(upload + scan.words), divide_up(ends[index], 4U)},
            index == 0 ? 0 : 8 * round_up(ends[index - 1], 4U),
            8 * ends[index]};
  }
};

}  // namespace headrace::jpeg::progressive
