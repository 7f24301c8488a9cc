// For any progressive file that the GPU takes, and any region, its logic reads libjpeg's coefficients,
// whoever walks each chain. Buffers have their exact sizes, and the work memory starts as junk.
#include <cstring>
#include <memory>

#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/progressive/read_block.hpp"
#include "codecs/jpeg/progressive/upload.hpp"
#include "codecs/jpeg/progressive/walk_ac.hpp"
#include "codecs/jpeg/progressive/walk_dc.hpp"
#include "libjpeg_blocks.hpp"
#include "regions.hpp"

namespace headrace::fuzz {
namespace {

using namespace jpeg::progressive;

struct SerialTeam {
  void each(auto function) const {
    for (int member = 0; member < kTeam; ++member) function(member);
  }
  bool one(auto function) const { return function(); }
};

auto junk(std::size_t bytes) {
  void* memory = std::memset(std::aligned_alloc(Upload::kAlignment, bytes), 0xCD, bytes);
  return std::unique_ptr<std::uint8_t, decltype(&std::free)>(static_cast<std::uint8_t*>(memory), std::free);
}

// The walks that the host has left, as the kernels do them.
void walk_scans(const Job& job) {
  for (int index = 0; index < job.frame().dc_scan_count; ++index) {
    const Scan& scan = job.scan(index);
    if (scan.band.refines || scan.walked_on_host) continue;
    jpeg::HuffmanTable tables[kMostComponents];
    for (int c = 0; c < kMostComponents; ++c) {
      if (scan.parts[c].across > 0) tables[c].fill(job.specs(scan)[c], true, 0, 1);
    }
    walk_dc(job, scan, tables);
  }
  const auto memory = junk(round_up(sizeof(AcWalk), Upload::kAlignment));
  auto& walk = *reinterpret_cast<AcWalk*>(memory.get());
  for (const Plane& plane : std::span(job.frame().planes, job.frame().component_count)) {
    for (int index = plane.first_scan; index < plane.stop_scan; ++index) {
      job.table(job.scan(index)).fill(*job.specs(job.scan(index)), job.scan(index).band, 0, 1);
      if (job.scan(index).walked_on_host) continue;
      walk.start(SerialTeam{}, job, job.scan(index), index > plane.first_scan, index + 1 < plane.stop_scan);
      for (std::uint32_t block = 0; block < job.scan(index).stop_mcu; block += kChunkBlocks)
        walk.walk_chunk(SerialTeam{}, job, job.masks(plane), block);
    }
  }
}

Block read_block(const Job& job, int c, int x, int y) {
  Block block{static_cast<std::int16_t>(read_dc(job, c, x, y))};
  AcReader reader([&](int index) -> std::uint16_t& {
    return reinterpret_cast<std::uint16_t&>(block.at(jpeg::kNaturalOrder.at(index)));
  });
  for (int index = job.frame().planes[c].first_scan; index < job.frame().planes[c].stop_scan; ++index)
    reader.read(job, job.scan(index), job.table(job.scan(index)), x, y);
  return block;
}

}  // namespace

void try_file(File given) {
  const std::vector<std::uint8_t> file = with_end_of_image(given);
  const auto header = jpeg::read_header(file);
  if (!header || area(whole(header->size)) > kMostPixels) return;
  auto script = read_script(file, *header);
  if (!script) return;
  Upload upload(file, *header, std::move(*script), some_region(header->size, file.size()));
  Random random(file.size());
  for (int chain = kDcChain; chain < header->component_count; ++chain)
    upload.place_walks(chain, random.chance(0.5));
  const auto uploaded = junk(upload.bytes());
  const auto work = junk(upload.work_bytes());
  upload.write_frame(uploaded.get());
  for (int chain = kDcChain; chain < header->component_count; ++chain)
    require(upload.write_chain(uploaded.get(), chain), "a regular script's scans can be copied");
  const Job job{address_of(uploaded.get()), address_of(work.get())};
  walk_scans(job);

  const Size mcus = header->mcus();
  const std::vector<Block> expected = libjpeg_blocks(file, *header, mcus.width, mcus.height);
  const int mcu_length = static_cast<int>(expected.size()) / (mcus.width * mcus.height);
  for (int c = 0, first = 0; c < header->component_count; ++c) {
    const int across = header->components[c].across;
    const int down = header->components[c].down;
    const Rect blocks = job.frame().planes[c].blocks;
    for (int y = blocks.y; y < bottom(blocks); ++y) {
      for (int x = blocks.x; x < right(blocks); ++x) {
        const int index =
            (y / down * mcus.width + x / across) * mcu_length + first + y % down * across + x % across;
        require(read_block(job, c, x, y) == expected[index], "the coefficients are libjpeg's");
      }
    }
    first += across * down;
  }
}

}  // namespace headrace::fuzz
