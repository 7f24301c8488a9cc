// Whatever a video's packets or a pickle's run hold, the parsers stay within them and lose no wanted packet.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "codecs/video/units.hpp"
#include "target.hpp"

namespace headrace::fuzz {
namespace {

using Copy = std::vector<std::uint8_t>;

void try_packet(const video::Units& units, File packet) {
  units.starts_cleanly(packet);
  units.has_lost_bytes(packet);
  const Copy heading = units.heading_of(packet);
  require(heading.size() <= packet.size(), "a heading is no longer than its packet");
  Copy converted;
  units.to_annex_b(packet, true, converted);
  const bool is_regular = units.is_regular(packet);
  require(units.to_annex_b(packet, false, converted) == is_regular, "just the regular packets are converted");
  require(units.is_regular(heading) == is_regular, "a heading is as regular as its packet");
  require(is_regular || units.role_of(packet).is_needed_in_layer, "an irregular packet is kept");
}

void try_stream(const video::Coding& coding, File extradata, std::span<const File> packets) {
  const video::Units units(coding.codec.data(), extradata);
  for (const File packet : packets) try_packet(units, packet);

  std::vector<int> wanted, leading(packets.size() / 2);
  for (int number = std::ssize(packets) - 1; number >= 0; number -= 3) wanted.push_back(number);
  std::iota(leading.begin(), leading.end(), 1);
  const video::PackedRun packed = video::pack_run(coding, extradata, packets, wanted, leading);
  require(video::Run::is_valid(packed.bytes.bytes), "a packed run is valid");
  const video::Run run(packed.bytes.bytes);
  require(std::ranges::equal(run.extradata(), extradata), "a run keeps the extradata");
  require(std::ranges::equal(run.packet(0), packets[0]), "a run keeps its key frame");
  for (std::size_t i = 0; i < wanted.size(); ++i)
    require(std::ranges::equal(run.packet(packed.wanted[i]), packets[wanted[i]]), "a wanted packet is kept");
}

// The first byte chooses the codec. The extradata and the packets follow, each after a byte for its length.
// Each gets memory of its own, so that reading past its end is a finding.
void try_as_pieces(File file) {
  std::vector<Copy> pieces;
  for (File rest = file.subspan(1); !rest.empty();) {
    const File piece = rest.subspan(1, std::min<std::size_t>(rest[0], rest.size() - 1));
    if (pieces.empty() || !piece.empty()) pieces.emplace_back(piece.begin(), piece.end());
    rest = rest.subspan(1 + piece.size());
  }
  if (pieces.size() < 2) return;
  video::Coding coding{.size = {2, 2}};
  std::strcpy(coding.codec.data(), std::array{"h264", "hevc", "vp9"}[file[0] % 3]);
  try_stream(coding, pieces[0], std::vector<File>(pieces.begin() + 1, pieces.end()));
}

void try_as_run(File file) {
  const video::Run run(file);
  std::vector<File> packets;
  for (int number = 0; number < run.size(); ++number) packets.push_back(run.packet(number));
  try_stream(run.coding(), run.extradata(), packets);
}

}  // namespace

void try_file(File file) {
  if (video::Run::is_valid(file)) return try_as_run(file);
  if (!file.empty()) try_as_pieces(file);
}

}  // namespace headrace::fuzz
