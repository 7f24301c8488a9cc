// Any scan that the GPU would take gives libjpeg's coefficients, by the steps that the kernels go through.
// Buffers are no larger than the kernels', so that AddressSanitizer sees any overrun.
#include <memory>

#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/scan.hpp"
#include "codecs/jpeg/slow_resync.hpp"
#include "libjpeg_blocks.hpp"

namespace headrace::fuzz {
namespace {

using namespace jpeg;

// Larger images would only slow the search.
constexpr int kMostMcus = 1000;

struct Codes {
  std::vector<TablePair> tables;
  Cycle pairs;
  Cycle mcu;
};

bool fill(HuffmanTable& table, File file, std::uint32_t at, bool dc) {
  const HuffmanSpec spec = read_huffman_spec(file, at);
  if (!spec.is_valid(dc)) return false;
  table.fill(spec, dc, 0, 1);
  return true;
}

std::optional<Codes> read_codes(File file, const Header& header) {
  Codes codes;
  const Component* previous = nullptr;
  for (int c = 0; c < header.component_count; ++c) {
    const Component& component = header.components[c];
    if (previous == nullptr || previous->dc != component.dc || previous->ac != component.ac) {
      TablePair& pair = codes.tables.emplace_back();
      if (!fill(pair.dc, file, component.dc, true) || !fill(pair.ac, file, component.ac, false)) return {};
      pair.strides.fill(pair.ac, 0, 1);
    }
    previous = &component;
    for (int i = 0; i < component.across * component.down; ++i, ++codes.mcu.length) {
      codes.mcu.values |= static_cast<std::uint32_t>(c) << (2 * codes.mcu.length);
      codes.pairs.values |= static_cast<std::uint32_t>(codes.tables.size() - 1) << (2 * codes.mcu.length);
    }
  }
  codes.pairs.length = codes.tables.size() == 1 ? 1 : codes.mcu.length;
  return codes;
}

// Like a group's shared memory, this gives a piece only its own words and the few that follow.
auto words_of_piece(SegmentWords words, std::uint32_t first_bit, bool endless) {
  return [=](std::uint32_t index) {
    const bool held = index >= first_bit / 32 && index < first_bit / 32 + kPieceWords + 4;
    require(held || (endless && index >= words.end), "a piece reads only what its group holds");
    return words(index);
  };
}

// Whether the second piece of a segment that begins at `first_bit` can start in `state`.
bool may_start(const Codes& codes, SegmentWords words, std::uint32_t first_bit, PieceState state) {
  bool found = false;
  const std::uint32_t edge = first_bit + kPieceBits;
  for (std::uint32_t bit = edge; bit > first_bit && !found; --bit) {
    states_after(words, bit - 1, edge, codes.tables.data(), static_cast<int>(codes.tables.size()),
                 codes.pairs, [&](PieceState each) { found |= each.packed == state.packed; });
  }
  return found;
}

// Decodes the blocks of one segment, from `block` up to `stop`.
void decode_segment(const Codes& codes, SegmentWords all, std::uint32_t first_word, std::uint32_t end_byte,
                    std::uint32_t block, std::uint32_t stop, std::vector<Block>& blocks) {
  const SegmentWords own{all.data, divide_up(end_byte, 4U)};
  const std::uint32_t count = std::max(divide_up(own.end - first_word, kPieceWords), 1U);
  std::uint32_t listed = block;
  PieceState start;
  DcSums before;
  for (std::uint32_t piece = 0; piece < count; ++piece) {
    const PieceRange range{32 * first_word + piece * kPieceBits, 8 * end_byte, piece + 1 == count, block,
                           stop};
    const auto missing = [&](std::uint32_t index) {
      require(index == listed++ && index < stop, "each block is listed once");
    };
    const auto found = [&](std::uint32_t index, std::uint32_t ac_bit, std::uint32_t dc) {
      missing(index);
      require(ac_bit != 0, "bit 0 is free to mean a missing block");
      const auto place = static_cast<int>(index % codes.mcu.length);
      read_ac(own, ac_bit, codes.tables[codes.pairs.at(place)].ac, [&](int at, int value) {
        blocks[index][kNaturalOrder.at(at)] = static_cast<std::int16_t>(value);
      });
      blocks[index][0] = static_cast<std::int16_t>(dc + before[codes.mcu.at(place)]);
    };
    before = before + list_blocks(words_of_piece(own, range.first_bit, true), range, start,
                                  codes.tables.data(), codes.pairs, codes.mcu, found, missing);
    if (range.last) break;
    const auto skim = [&](PieceState from) {
      const auto words = words_of_piece(all, range.first_bit, false);
      const PieceEnd end = skim_piece(words, range.first_bit, from, codes.tables.data(), codes.pairs);
      const PieceEnd flat = skim_flat_piece(words, range.first_bit, from, codes.tables.data(), codes.pairs);
      require(flat.state.packed == end.state.packed && flat.blocks == end.blocks, "jumps change no result");
      return end;
    };
    require(skim({}).state.phase() < codes.pairs.length, "a wrong guess ends in a possible state");
    const PieceEnd end = skim(start);
    // This takes as long as hundreds of pieces.
    if (block == 0)
      require(may_start(codes, all, range.first_bit, end.state), "the right start is a candidate");
    start = end.state;
    block += end.blocks;
  }
  require(listed == stop, "every block is listed");
}

}  // namespace

void try_file(File given) {
  const std::vector<std::uint8_t> file = with_end_of_image(given);
  const auto header = read_header(file);
  if (!header || !header->simple) return;
  const auto [across, down] = header->mcus();
  const int mcus = across * down;
  if (mcus > kMostMcus) return;
  const int interval = header->mcus_in_segment();

  const File scan = File(file).subspan(header->scan);
  std::vector<std::uint32_t> ends(header->segment_count());
  const std::unique_ptr<void, void (*)(void*)> data(
      std::aligned_alloc(64, unstuffed_capacity(scan.size(), ends.size())), std::free);
  const bool complete = runs_to_end_of_image(scan);
  if (!unstuff(scan, static_cast<std::uint8_t*>(data.get()), ends)) return;
  require(complete, "a regular scan runs to the end of the image");
  const std::optional<Codes> codes = read_codes(file, *header);
  if (!codes) return;

  const SegmentWords words{static_cast<const std::uint32_t*>(data.get()), divide_up(ends.back(), 4U)};
  std::vector<Block> blocks(static_cast<std::size_t>(mcus) * codes->mcu.length);
  for (int i = 0; i < static_cast<int>(ends.size()); ++i) {
    decode_segment(*codes, words, i == 0 ? 0 : divide_up(ends[i - 1], 4U), ends[i],
                   i * interval * codes->mcu.length, std::min((i + 1) * interval, mcus) * codes->mcu.length,
                   blocks);
  }
  require(blocks == libjpeg_blocks(file, *header, across, down), "the coefficients are libjpeg's");

  int samples[kBlockSize];
  std::copy(blocks[0].begin(), blocks[0].end(), samples);
  inverse_dct(samples, [](int, std::uint32_t, std::uint32_t) {});
}

}  // namespace headrace::fuzz
