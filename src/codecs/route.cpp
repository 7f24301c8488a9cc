#include "codecs/route.hpp"

#include <vector>

#include "codecs/jpeg/scan.hpp"
#include "core/storage.hpp"

namespace headrace {
namespace {

std::size_t restart_segments(const jpeg::Header& header) {
  if (header.restart_interval == 0) return 1;
  int across = 1;
  int down = 1;
  for (const jpeg::Component& component : header.components) {
    across = std::max<int>(across, component.across);
    down = std::max<int>(down, component.down);
  }
  const int mcus = divide_up(header.size.width, 8 * across) * divide_up(header.size.height, 8 * down);
  return static_cast<std::size_t>(divide_up(mcus, header.restart_interval));
}

bool has_regular_markers(const JpegFile& jpeg) {
  const auto scan = jpeg.file.bytes.subspan(jpeg.header.scan);
  const std::size_t segments = restart_segments(jpeg.header);
  if (segments > scan.size() / 2) return false;
  std::vector<std::uint32_t> ends(segments);
  const std::shared_ptr<Storage> out = allocate_on_host(jpeg::unstuffed_capacity(scan.size(), segments));
  return jpeg::unstuff(scan, pointer_to<std::uint8_t>(out->address()), ends).has_value();
}

std::string_view why_not_on_gpu(const JpegFile& jpeg) {
  if (jpeg.header.arithmetic) return "arithmetic coding";
  if (jpeg.header.progressive) return "progressive";
  if (jpeg.header.component_count == 4) return "CMYK";
  if (!jpeg.header.simple) return "several scans, or unusual tables or sampling";
  return has_regular_markers(jpeg) ? "" : "irregular markers";
}

}  // namespace

Route route_of(const Source& source) {
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    const std::string_view reason = why_not_on_gpu(*jpeg);
    return {reason.empty() ? "gpu" : "libjpeg", reason};
  }
  const auto* file = std::get_if<HostFile>(&source.content);
  if (file == nullptr) return {"pixels"};
  return {file->codec == HostFile::Codec::Png ? "libpng" : "libwebp"};
}

}  // namespace headrace
