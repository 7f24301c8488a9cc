#include "codecs/jpeg/format.hpp"

#include <algorithm>

#include "codecs/bytes.hpp"
#include "codecs/jpeg/baseline.hpp"
#include "codecs/jpeg/host_scan.hpp"
#include "codecs/jpeg/layout.hpp"
#include "codecs/jpeg/libjpeg.hpp"
#include "codecs/jpeg/pillow_rules.hpp"
#include "codecs/jpeg/progressive/script.hpp"
#include "codecs/jpeg/scan.hpp"

namespace headrace::jpeg {
namespace {

// An embedded thumbnail has an end marker too, so the last end marker must follow the last scan.
bool has_end_marker(const EncodedFile& file) {
  const std::string_view scans = as_text(file.bytes).substr(header_of(file).scan);
  const std::size_t end = scans.rfind("\xff\xd9");
  return end != std::string_view::npos && scans.find("\xff\xda", end) == std::string_view::npos;
}

bool has_valid_huffman_tables(const EncodedFile& file) {
  const Header& header = header_of(file);
  return std::ranges::all_of(std::span(header.components).first(header.component_count),
                             [&](const Component& component) {
                               return read_huffman_spec(file.bytes, component.dc).is_valid(true) &&
                                      read_huffman_spec(file.bytes, component.ac).is_valid(false);
                             });
}

std::string_view why_not_on_gpu(const EncodedFile& file) {
  const Header& header = header_of(file);
  if (header.arithmetic) return "arithmetic coding";
  if (header.component_count == 4) return "CMYK";
  if (header.progressive)
    return progressive::read_script(file.bytes, header) ? "" : "missing or irregular progressive scans";
  if (!header.simple) return "several scans, or unusual tables or sampling";
  return HostScan::read(file.bytes, header) ? "" : "irregular markers";
}

class JpegFormat final : public FileFormat {
 public:
  std::string_view name() const override { return "JPEG"; }

  bool has_signature(std::string_view start) const override { return start.starts_with("\xFF\xD8\xFF"); }

  bool read_header(EncodedFile& file, std::optional<Palette>& /*palette*/) const override {
    const std::optional<Header> header = jpeg::read_header(file.bytes);
    if (!header) return false;
    file.size = header->size;
    file.mode = header->component_count == 1   ? Mode::L
                : header->component_count == 3 ? Mode::RGB
                                               : Mode::CMYK;
    file.set_header(*header);
    return true;
  }

  Metadata read_metadata(const EncodedFile& file) const override { return jpeg::read_metadata(file.bytes); }

  bool looks_whole(const EncodedFile& file) const override {
    const Header& header = header_of(file);
    return has_end_marker(file) &&
           (header.simple ? has_valid_huffman_tables(file) : !has_doubtful_metadata(file.bytes, header));
  }

  Survey survey(std::span<const std::uint8_t> file) const override {
    const std::optional<Header> header = jpeg::read_header(file);
    const bool is_one_segment = header && header->simple && header->segment_count() == 1;
    return is_one_segment ? survey_scan(file.subspan(header->scan)) : Survey{};
  }

  std::optional<bool> decodes(const EncodedFile& file) const override {
    const Header& header = header_of(file);
    // libjpeg only warns about damage inside a scan that reaches the end marker.
    if (file.survey.bytes > 0 || (header.simple && runs_to_end_of_image(file.bytes.subspan(header.scan))))
      return has_valid_huffman_tables(file);
    if (progressive::read_script(file.bytes, header)) return true;
    // Pillow gives libjpeg a file in pieces, and the arithmetic decoder cannot pause between two.
    if (header.arithmetic && file.bytes.size() > kPillowPiece) return false;
    return std::nullopt;
  }

  void decode(const EncodedFile& file, Rect region, const View& out) const override {
    // libjpeg is faster for a scan this short, because its look-up tables are smaller and quicker to fill.
    constexpr std::size_t kShortScan = 2048;
    const Header& header = header_of(file);
    if (file.bytes.size() - header.scan < kShortScan || !decode_baseline(file.bytes, header, region, out))
      decode_with_libjpeg(file.bytes, header, region, out);
  }

  Route route(const EncodedFile& file) const override {
    const std::string_view reason = why_not_on_gpu(file);
    return {reason.empty() ? "gpu" : "libjpeg", reason};
  }

  void check_limits(std::span<const std::uint8_t> file) const override { check_scans(file); }
};

constexpr JpegFormat kJpegFormat;

}  // namespace

const FileFormat& file_format() { return kJpegFormat; }

}  // namespace headrace::jpeg
