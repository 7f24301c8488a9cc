#include "codecs/route.hpp"

#include "codecs/jpeg/host_scan.hpp"

namespace headrace {
namespace {

std::string_view why_not_on_gpu(const JpegFile& jpeg) {
  if (jpeg.header.arithmetic) return "arithmetic coding";
  if (jpeg.header.progressive) return "progressive";
  if (jpeg.header.component_count == 4) return "CMYK";
  if (!jpeg.header.simple) return "several scans, or unusual tables or sampling";
  return jpeg::HostScan::read(jpeg.file.bytes, jpeg.header) ? "" : "irregular markers";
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
