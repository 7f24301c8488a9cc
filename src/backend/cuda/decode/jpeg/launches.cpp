#include "backend/cuda/decode/jpeg/launches.hpp"

#include <algorithm>

namespace headrace::cuda {

int span_blocks_of(int ordinal) {
  const auto property = [&](CUdevice_attribute attribute) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, attribute, ordinal), "read the GPU's properties");
    return value;
  };
  const int by_threads = property(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / kThreads;
  const int by_memory = property(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / kSpanSharedBytes;
  return property(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
         std::min({kMostSpanBlocks, by_threads, by_memory});
}

void launch_decoding(Commands& commands, ScratchCursor& cursor, std::vector<Scan>& scans, std::size_t spans) {
  if (scans.empty()) return;
  const Address maps = cursor.take(spans * sizeof(SpanMap));
  for (Scan& scan : scans) scan.maps = maps;
  const Address uploaded = commands.put<Scan>(scans);
  const auto one = [](const Scan&) { return 1; };
  const auto groups = [](const Scan& scan) { return scan.group_count(); };
  const int most_pairs = std::ranges::max_element(scans, {}, &Scan::pair_count)->pair_count;
  const std::uint32_t most_pieces = std::ranges::max_element(scans, {}, &Scan::piece_count)->piece_count;
  const Grid with_group{0, kThreads, static_cast<unsigned>(group_shared_bytes(most_pairs)),
                        group_shared_bytes(kMaxComponents)};
  const Grid over_spans{static_cast<unsigned>(spans), kThreads};

  commands.launch(Kernel::hr_build_tables, scans, uploaded, [](const Scan& scan) { return scan.pair_count; });
  commands.launch(Kernel::hr_guess_pieces, scans, uploaded, groups, with_group);
  if (most_pieces > kGroupPieces)
    commands.launch(Kernel::hr_join_groups, scans, uploaded, groups, with_group);
  // Each round settles at least one piece, so shorter scans never need the spans.
  if (most_pieces > kMostRounds) {
    commands.launch_over_all(Kernel::hr_map_spans, scans.size(), uploaded, over_spans);
    commands.launch_over_all(Kernel::hr_settle_spans, scans.size(), uploaded, over_spans);
  }
  commands.launch(Kernel::hr_sum_blocks, scans, uploaded, one);
  commands.launch(Kernel::hr_list_blocks, scans, uploaded, groups, with_group);
  commands.launch(Kernel::hr_sum_dc, scans, uploaded, one);
  commands.launch(Kernel::hr_transform_blocks, scans, uploaded,
                  [](const Scan& scan) {
                    const ComponentBlocks& last = scan.components[scan.component_count - 1];
                    return last.first_tile + last.tile_count();
                  },
                  {0, kTileBlocks});
}

}  // namespace headrace::cuda
