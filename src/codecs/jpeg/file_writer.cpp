#include "codecs/jpeg/file_writer.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "codecs/bytes.hpp"
#include "codecs/jpeg/fdct.hpp"
#include "codecs/jpeg/markers.hpp"

namespace headrace::jpeg {
namespace {

void append_bytes(std::string& out, std::initializer_list<int> bytes) {
  for (const int byte : bytes) out.push_back(static_cast<char>(byte));
}

void begin_segment(std::string& out, int marker, int content_bytes) {
  append_bytes(out, {0xFF, marker, (content_bytes + 2) >> 8, content_bytes + 2});
}

void append_table(std::string& out, const HuffmanSpec& spec, int table) {
  const int symbols = std::accumulate(std::begin(spec.counts), std::end(spec.counts), 0);
  begin_segment(out, kHuffmanTables, 1 + kLongestCode + symbols);
  append_bytes(out, {table % 2 << 4 | table / 2});
  out += as_text(spec.counts);
  out += as_text(std::span(spec.symbols).first(symbols));
}

}  // namespace

HeaderWriter::HeaderWriter(const JpegOptions& options) : subsampling_(options.subsampling) {
  for (int table = 0; table < 2; ++table) {
    std::uint8_t steps[kBlockSize] = {};
    for (int i = 0; i < kBlockSize; ++i)
      steps[zigzag_index(i)] = static_cast<std::uint8_t>(Quantiser::at(i, table == 1, options.quality).step);
    begin_segment(quantisers_[table], kQuantisationTables, 1 + kBlockSize);
    append_bytes(quantisers_[table], {table});
    quantisers_[table] += as_text(steps);
  }
}

std::string HeaderWriter::header(const Raster& raster, const CodeSpecs& codes) const {
  using namespace std::string_view_literals;
  // The start of the image, and JFIF 1.1 with square pixels.
  constexpr std::string_view kStart = "\xFF\xD8\xFF\xE0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"sv;
  constexpr std::size_t kUsualBytes = 640;
  const auto [width, height] = raster.size;
  const int components = raster.view.channels;
  const int kinds = std::min(components, 2);
  const McuGrid luma =
      McuGrid::of(raster.size, 3, subsampling_.value_or(kinds == 1 ? Subsampling::None : Subsampling::Both));

  std::string out;
  out.reserve(kUsualBytes);
  out += kStart;
  for (int kind = 0; kind < kinds; ++kind) out += quantisers_[kind];
  begin_segment(out, kBaseline, 6 + 3 * components);
  append_bytes(out,
               {8, height >> 8, height, width >> 8, width, components, 1, luma.across << 4 | luma.down, 0});
  for (int id = 2; id <= components; ++id) append_bytes(out, {id, 0x11, 1});
  for (int table = 0; table < 2 * kinds; ++table) append_table(out, codes.tables[table], table);
  begin_segment(out, kStartOfScan, 4 + 2 * components);
  append_bytes(out, {components, 1, 0x00});
  for (int id = 2; id <= components; ++id) append_bytes(out, {id, 0x11});
  append_bytes(out, {0, kBlockSize - 1, 0});
  return out;
}

void UnstuffedFile::write(std::uint8_t* out) const {
  out = std::copy(header.begin(), header.end(), out);
  std::span<const std::uint8_t> rest = scan;
  for (std::size_t i = 0; i < to_stuff; ++i) {
    const std::size_t found = as_text(rest).find('\xFF');
    if (found == std::string_view::npos) throw std::logic_error("Headrace miscounted the bytes of a scan");
    out = std::copy_n(rest.data(), found + 1, out);
    *out++ = 0;
    rest = rest.subspan(found + 1);
  }
  out = std::copy(rest.begin(), rest.end(), out);
  out[0] = 0xFF;
  out[1] = kEndOfImage;
}

}  // namespace headrace::jpeg
