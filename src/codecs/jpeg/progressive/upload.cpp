#include "codecs/jpeg/progressive/upload.hpp"

#include <algorithm>
#include <utility>

#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/progressive/host_walk.hpp"
#include "codecs/jpeg/scan.hpp"
#include "core/rect.hpp"

namespace headrace::jpeg::progressive {
namespace {

// Gives the offset of `bytes` more at the end of a buffer.
std::size_t append(std::size_t& size, std::size_t bytes) {
  return std::exchange(size, size + round_up(bytes, Upload::kAlignment));
}

int chain_of(const ScanHeader& scan) {
  return scan.band.is_dc() ? kDcChain
                           : static_cast<int>(std::ranges::find(scan.holds, true) - scan.holds.begin());
}

}  // namespace

Upload::Upload(std::span<const std::uint8_t> file, const Header& header, Script script, Rect region)
    : file_(file), script_(std::move(script)) {
  std::ranges::stable_sort(script_, {}, chain_of);
  append(bytes_, sizeof(Frame) + script_.size() * sizeof(Scan));
  frame_.component_count = planes_.count = header.component_count;
  planes_.ycc = header.ycc;
  for (int c = 0; c < header.component_count; ++c) add_plane(header, c, region);
  frame_.dc_scan_count = frame_.planes[0].first_scan;
  scans_.reserve(script_.size());
  for (const ScanHeader& scan : script_) add_scan(header, scan);
}

void Upload::add_plane(const Header& header, int c, Rect region) {
  Plane& plane = frame_.planes[c];
  Samples& samples = planes_.components[c] = samples_under(header, c, region);
  plane.blocks = blocks_of(samples);
  plane.first_scan = static_cast<int>(std::ranges::lower_bound(script_, c, {}, chain_of) - script_.begin());
  plane.stop_scan = static_cast<int>(std::ranges::upper_bound(script_, c, {}, chain_of) - script_.begin());
  std::ranges::copy(read_quantisers(file_, header.components[c].quantisation), plane.quantisers);
  plane.pitch = samples.pitch = round_up(plane.blocks.width * kBlockSide, 32);
  const std::size_t block_row = std::size_t{kBlockSide} * plane.pitch;
  plane.samples = append(work_bytes_, plane.blocks.height * block_row);
  samples.origin = plane.samples - plane.blocks.y * block_row - std::size_t{kBlockSide} * plane.blocks.x;
}

void Upload::add_scan(const Header& header, const ScanHeader& given) {
  Scan& scan = scans_.emplace_back();
  const Band band = scan.band = given.band;
  int first_row = INT32_MAX;
  int stop_row = 0;
  for (int c = 0; c < frame_.component_count; ++c) {
    if (!given.holds[c]) continue;
    const Component& component = header.components[c];
    const McuPart part =
        scan.parts[c] = {given.interleaved ? component.across : 1, given.interleaved ? component.down : 1,
                         static_cast<int>(scan.mcu_length)};
    scan.mcu_length += part.across * part.down;
    first_row = std::min(first_row, frame_.planes[c].blocks.y / part.down);
    stop_row = std::max(stop_row, divide_up(bottom(frame_.planes[c].blocks), part.down));
  }
  scan.mcus_across = given.mcus.width;
  scan.mcus_in_segment = given.mcus_in_segment;
  scan.first_mcu = first_row * scan.mcus_across;
  scan.stop_mcu = stop_row * scan.mcus_across;

  const std::size_t segments = given.segment_count();
  scan.segment_ends = append(bytes_, segments * sizeof(std::uint32_t));
  scan.words = append(bytes_, unstuffed_capacity(given.data.size(), segments));
  if (band.is_dc() && band.refines) return;
  scan.specs = append(bytes_, (band.is_dc() ? frame_.component_count : 1) * sizeof(HuffmanSpec));
  if (!band.is_dc()) scan.table = append(work_bytes_, sizeof(HuffmanTable));
}

std::span<const ScanHeader> Upload::headers_of(int chain) const {
  return {std::ranges::lower_bound(script_, chain, {}, chain_of),
          std::ranges::upper_bound(script_, chain, {}, chain_of)};
}

std::span<const Scan> Upload::scans_of(int chain) const {
  const auto headers = headers_of(chain);
  return {scans_.data() + (headers.data() - script_.data()), headers.size()};
}

void Upload::place_walks(int chain, bool on_host) {
  const auto scans = scans_of(chain);
  if (chain != kDcChain && !on_host)
    frame_.planes[chain].masks = append(work_bytes_, sizeof(Mask) * scans.front().stop_mcu);
  for (Scan& scan : std::span(scans_).subspan(scans.data() - scans_.data(), scans.size())) {
    scan.walked_on_host = on_host;
    if (scan.band.is_dc() && scan.band.refines) continue;
    scan.notes = append(on_host ? bytes_ : work_bytes_,
                        sizeof(Note) * (scan.stop_mcu - scan.first_mcu) * scan.mcu_length);
  }
}

void Upload::write_frame(std::uint8_t* upload) const {
  std::memcpy(upload, &frame_, sizeof frame_);
  std::memcpy(upload + sizeof frame_, scans_.data(), scans_.size() * sizeof(Scan));
}

bool Upload::write_chain(std::uint8_t* upload, int chain) const {
  const auto headers = headers_of(chain);
  const auto scans = scans_of(chain);
  for (std::size_t i = 0; i < scans.size(); ++i) {
    const ScanHeader& given = headers[i];
    auto* specs = reinterpret_cast<HuffmanSpec*>(upload + scans[i].specs);
    for (int c = 0; c < frame_.component_count; ++c) {
      if (given.tables[c] != 0) specs[chain == kDcChain ? c : 0] = read_huffman_spec(file_, given.tables[c]);
    }
    const std::span ends(reinterpret_cast<std::uint32_t*>(upload + scans[i].segment_ends),
                         given.segment_count());
    if (!unstuff(given.data, upload + scans[i].words, ends, given.data.back())) return false;
  }
  if (scans.front().walked_on_host) walk_on_host({address_of(upload), 0}, chain);
  return true;
}

Planes Upload::planes(Address work) const {
  Planes planes = planes_;
  for (Samples& samples : planes.components) samples.origin += work;
  return planes;
}

}  // namespace headrace::jpeg::progressive
