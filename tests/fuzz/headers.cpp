// The header parsers stay within any file, and so does all that they point to.
#include <numeric>

#include "codecs/bytes.hpp"
#include "codecs/formats.hpp"
#include "codecs/jpeg/header.hpp"
#include "codecs/orientation.hpp"
#include "core/errors.hpp"
#include "target.hpp"

namespace headrace::fuzz {
namespace {

void check_huffman_table(File before_scan, std::size_t at) {
  require(at > 0 && at + 16 <= before_scan.size(), "a table's counts lie in the header");
  const File counts = before_scan.subspan(at, 16);
  const std::size_t symbols = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  require(symbols <= 256 && at + 16 + symbols <= before_scan.size(), "a table's symbols lie in the header");
}

void try_jpeg(File file) {
  const auto header = jpeg::read_header(file);
  if (!header) return;
  require(header->size.width > 0 && header->size.height > 0, "an image has pixels");
  require(header->scan <= file.size(), "the scan starts in the file");
  if (!header->simple) return;
  require(header->component_count == 1 || header->component_count == 3, "a simple file is grey or colour");
  int blocks = 0;
  for (const jpeg::Component& component : std::span(header->components).first(header->component_count)) {
    check_huffman_table(file.first(header->scan), component.dc);
    check_huffman_table(file.first(header->scan), component.ac);
    const std::size_t length = file[component.quantisation] >> 4 == 0 ? 65 : 129;
    require(component.quantisation + length <= header->scan, "the quantisers lie in the header");
    require(component.across > 0 && component.down > 0, "a component has blocks");
    blocks += component.across * component.down;
  }
  require(blocks <= jpeg::kMaxBlocksInMcu, "an MCU is small enough");
}

}  // namespace

void try_file(File bytes) {
  const FileFormat* format = find_file_format(as_text(bytes));
  if (format == nullptr) return;
  try {
    format->check_limits(bytes);
    try_jpeg(bytes);
    EncodedFile file({bytes, nullptr}, *format);
    std::optional<Palette> palette;
    if (!format->read_header(file, palette)) return;
    format->looks_whole(file);
    read_orientation({file, ""});
  } catch (const BadFile&) {  // A refusal is no finding.
  }
}

}  // namespace headrace::fuzz
