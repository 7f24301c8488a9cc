#include "backend/cuda/jpeg_job.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codecs/jpeg/idct.hpp"
#include "codecs/jpeg/scan.hpp"
#include "core/prefetch.hpp"

namespace headrace::cuda {
namespace {

using jpeg::kBlockSide;

// Bit positions are 32 bits wide, and restart markers can make a scan grow.
constexpr std::size_t kLargestFile = std::size_t{256} << 20;

constexpr auto kNaturalOrder = [] {
  std::array<std::uint32_t, jpeg::kBlockSize> order{};
  for (int i = 0; i < jpeg::kBlockSize; ++i) order[i] = jpeg::natural_position(i);
  return order;
}();

void copy_spec(const std::uint8_t* in, jpeg::HuffmanSpec& spec) {
  spec = {};
  std::copy_n(in, jpeg::kLongestCode, spec.counts);
  std::copy_n(in + jpeg::kLongestCode, std::accumulate(in, in + jpeg::kLongestCode, 0), spec.symbols);
}

int tiles_of(const ComponentBlocks& component) {
  return divide_up(component.blocks.width * component.blocks.height, kTileBlocks);
}

}  // namespace

std::optional<JpegJob> JpegJob::make(const Source& source, Rect region) {
  const auto* file = std::get_if<JpegFile>(&source.content);
  if (file == nullptr || !file->header.simple || file->file.bytes.size() > kLargestFile || is_empty(region))
    return {};
  JpegJob job(*file, region);
  // Each marker takes two bytes. Believing a header that promises more would let a small file claim much
  // memory.
  if (job.scan_.segment_count > job.file_bytes() / 2) return {};
  return job;
}

JpegJob::JpegJob(const JpegFile& file, Rect region) : file_(&file) {
  scan_.component_count = planes_.count = file.header.component_count;
  planes_.ycc = file.header.ycc;
  assign_tables();
  choose_blocks(region);
  const std::size_t scan_bytes = file_bytes() - file.header.scan;
  const std::size_t capacity = jpeg::unstuffed_capacity(scan_bytes, scan_.segment_count);
  scan_.piece_count = static_cast<std::uint32_t>(capacity / (4 * jpeg::kPieceWords) + scan_.segment_count);
  words_offset_ = round_up<std::size_t>(sizeof(FileTables) + (scan_.segment_count + 1) * sizeof(Segment), 64);
  upload_bytes_ = round_up(words_offset_ + capacity, Arena::kAlignment);
}

void JpegJob::assign_tables() {
  const auto& components = file_->header.components;
  for (int c = 0; c < scan_.component_count; ++c) {
    ComponentBlocks& blocks = scan_.components[c];
    int twin = 0;
    while (components[twin].dc != components[c].dc || components[twin].ac != components[c].ac) ++twin;
    blocks.pair = twin < c ? scan_.components[twin].pair : scan_.pair_count++;
    blocks.across = components[c].across;
    blocks.down = components[c].down;
    blocks.first_in_mcu = scan_.mcu.length;
    for (int i = 0; i < blocks.across * blocks.down; ++i, ++scan_.mcu.length) {
      scan_.mcu.values |= static_cast<std::uint32_t>(c) << (2 * scan_.mcu.length);
      scan_.pairs.values |= static_cast<std::uint32_t>(blocks.pair) << (2 * scan_.mcu.length);
    }
  }
  scan_.pairs.length = scan_.pair_count == 1 ? 1 : scan_.mcu.length;
}

void JpegJob::choose_blocks(Rect region) {
  const jpeg::Header& header = file_->header;
  const std::span components(scan_.components, scan_.component_count);
  const int most_across = std::ranges::max(components, {}, &ComponentBlocks::across).across;
  const int most_down = std::ranges::max(components, {}, &ComponentBlocks::down).down;
  int first_row = INT32_MAX;
  int end_row = 0;
  int tiles = 0;
  for (std::size_t c = 0; c < components.size(); ++c) {
    ComponentBlocks& component = components[c];
    jpeg::Samples& samples = planes_.components[c];
    samples.ratio_x = most_across / component.across;
    samples.ratio_y = most_down / component.down;
    const Size size{divide_up(header.size.width, samples.ratio_x),
                    divide_up(header.size.height, samples.ratio_y)};
    samples.smooth = jpeg::upsamples_smoothly(samples.ratio_x, samples.ratio_y, size.width);
    const Rect under =
        from_edges(region.x / samples.ratio_x, region.y / samples.ratio_y,
                   divide_up(right(region), samples.ratio_x), divide_up(bottom(region), samples.ratio_y));
    const Rect read = intersection(
        samples.smooth ? grown(under, samples.ratio_x - 1, samples.ratio_y - 1) : under, whole(size));
    samples.first_x = read.x;
    samples.first_y = read.y;
    samples.last_x = right(read) - 1;
    samples.last_y = bottom(read) - 1;
    component.blocks = from_edges(read.x / kBlockSide, read.y / kBlockSide,
                                  divide_up(right(read), kBlockSide), divide_up(bottom(read), kBlockSide));
    component.pitch = samples.pitch = round_up(component.blocks.width * kBlockSide, 32);
    component.first_tile = std::exchange(tiles, tiles + tiles_of(component));
    first_row = std::min(first_row, component.blocks.y / component.down);
    end_row = std::max(end_row, divide_up(bottom(component.blocks), component.down));
  }
  scan_.mcus_across = divide_up(header.size.width, most_across * kBlockSide);
  const int mcus = scan_.mcus_across * divide_up(header.size.height, most_down * kBlockSide);
  const int interval = header.restart_interval > 0 ? std::min(header.restart_interval, mcus) : mcus;
  scan_.segment_count = divide_up(mcus, interval);
  scan_.blocks_in_segment = interval * scan_.mcu.length;
  scan_.first_block = first_row * scan_.mcus_across * scan_.mcu.length;
  scan_.stop_block = end_row * scan_.mcus_across * scan_.mcu.length;
}

bool JpegJob::stage_tables(FileTables& tables) const {
  const std::uint8_t* file = file_->file.bytes.data();
  for (int c = 0, pairs = 0; c < scan_.component_count; ++c) {
    const jpeg::Component& component = file_->header.components[c];
    const std::uint8_t* values = file + component.quantisation + 1;
    const bool wide = values[-1] >> 4 != 0;
    for (std::size_t i = 0; i < kNaturalOrder.size(); ++i) {
      tables.coefficients[c][i] =
          (wide ? values[2 * i] << 8 | values[2 * i + 1] : values[i]) | kNaturalOrder[i] << 16;
    }
    if (scan_.components[c].pair < pairs) continue;
    jpeg::HuffmanSpec* specs = tables.huffman + std::ptrdiff_t{2} * pairs++;
    copy_spec(file + component.dc, specs[0]);
    copy_spec(file + component.ac, specs[1]);
    if (!specs[0].is_valid(true) || !specs[1].is_valid(false)) return false;
  }
  return true;
}

bool JpegJob::stage(std::uint8_t* upload) {
  prefetch(file_->file.bytes.subspan(file_->header.scan), jpeg::kReadAhead);
  if (!stage_tables(*reinterpret_cast<FileTables*>(upload))) return false;
  std::vector<std::uint32_t> ends(scan_.segment_count);
  const auto written =
      jpeg::unstuff(file_->file.bytes.subspan(file_->header.scan), upload + words_offset_, ends);
  if (!written) return false;
  auto* segment = reinterpret_cast<Segment*>(upload + sizeof(FileTables));
  std::uint32_t word = 0;
  std::uint32_t piece = 0;
  for (const std::uint32_t end : ends) {
    *segment++ = {word, end, piece};
    const std::uint32_t end_word = divide_up(end, 4U);
    piece += std::max(divide_up(end_word - word, jpeg::kPieceWords), 1U);
    word = end_word;
  }
  *segment = {word, 4 * word, piece};
  scan_.word_count = word;
  scan_.piece_count = piece;
  return true;
}

void JpegJob::place(Address upload, Arena& arena, Scan& scan, jpeg::Planes& planes) const {
  scan = scan_;
  planes = planes_;
  scan.file_tables = upload;
  scan.segments = upload + sizeof(FileTables);
  scan.words = upload + words_offset_;
  const std::size_t pieces = scan.piece_count;
  const std::size_t groups = scan.group_count();
  scan.tables = arena.take(scan.pair_count * sizeof(jpeg::TablePair));
  scan.pieces = arena.take(pieces * sizeof(PieceRecord));
  scan.blocks = {arena.take(pieces * sizeof(std::uint32_t)), arena.take(groups * sizeof(std::uint32_t))};
  scan.dc = {arena.take(pieces * sizeof(jpeg::DcSums)), arena.take(groups * sizeof(jpeg::DcSums))};
  scan.entries = arena.take((scan.stop_block - scan.first_block) * sizeof(BlockEntry));
  for (int c = 0; c < scan.component_count; ++c) {
    ComponentBlocks& component = scan.components[c];
    const std::size_t block_row = std::size_t{kBlockSide} * component.pitch;
    component.origin = planes.components[c].origin = arena.take(component.blocks.height * block_row) -
                                                     component.blocks.y * block_row -
                                                     std::size_t{kBlockSide} * component.blocks.x;
  }
}

std::size_t JpegJob::work_bytes() const {
  Arena arena;
  Scan scan;
  jpeg::Planes planes;
  place(0, arena, scan, planes);
  return arena.end();
}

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

void launch_decoding(Commands& commands, Arena& arena, std::vector<Scan>& scans, std::size_t spans) {
  if (scans.empty()) return;
  const Address maps = arena.take(spans * sizeof(SpanMap));
  for (Scan& scan : scans) scan.maps = maps;
  const Address uploaded = commands.put<Scan>(scans);
  const auto one = [](const Scan&) { return 1; };
  const auto groups = [](const Scan& scan) { return scan.group_count(); };
  const int most_pairs = std::ranges::max_element(scans, {}, &Scan::pair_count)->pair_count;
  const Grid with_group{0, kThreads, static_cast<unsigned>(group_shared_bytes(most_pairs))};
  const Grid over_spans{static_cast<unsigned>(spans), kThreads};

  commands.launch(Kernel::hr_build_tables, scans, uploaded, [](const Scan& scan) { return scan.pair_count; });
  commands.launch(Kernel::hr_guess_pieces, scans, uploaded, groups, with_group);
  commands.launch(Kernel::hr_join_groups, scans, uploaded, groups, with_group);
  commands.launch_over_all(Kernel::hr_map_spans, scans.size(), uploaded, over_spans);
  commands.launch_over_all(Kernel::hr_settle_spans, scans.size(), uploaded, over_spans);
  commands.launch(Kernel::hr_sum_blocks, scans, uploaded, one);
  commands.launch(Kernel::hr_list_blocks, scans, uploaded, groups, with_group);
  commands.launch(Kernel::hr_sum_dc, scans, uploaded, one);
  commands.launch(Kernel::hr_transform_blocks, scans, uploaded,
                  [](const Scan& scan) {
                    const ComponentBlocks& last = scan.components[scan.component_count - 1];
                    return last.first_tile + tiles_of(last);
                  },
                  {0, kTileBlocks});
}

}  // namespace headrace::cuda
