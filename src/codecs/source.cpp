#include "codecs/source.hpp"

#include <cerrno>

#include "codecs/bytes.hpp"
#include "codecs/jpeg/baseline.hpp"
#include "codecs/jpeg/libjpeg.hpp"
#include "codecs/png/libpng.hpp"
#include "codecs/webp/webp.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"
#include "core/storage.hpp"

namespace headrace {
namespace {

void decode_jpeg(const JpegFile& jpeg, Rect region, const View& out) {
  // libjpeg's smaller tables are quicker to fill, which decides for a thumbnail.
  constexpr std::size_t kShortScan = 2048;
  const auto file = jpeg.file.bytes;
  if (file.size() - jpeg.header.scan < kShortScan || !jpeg::decode_baseline(file, jpeg.header, region, out))
    jpeg::decode_with_libjpeg(file, jpeg.header, region, out);
}

void copy_pixels(const View& in, Rect region, const View& out) {
  const bool interleaved =
      out.packed_u8 && in.step_x == in.channels && (in.channels == 1 || in.step_channel == 1);
  const Store store{.view = out, .is_float = is_float(out.dtype)};
  for (int y = region.y; y < bottom(region); ++y) {
    if (interleaved) {
      pack_row(in.channels, pointer_to<const std::uint8_t>(in.at(region.x, y)), region.width,
               pointer_to<std::uint32_t>(out.at(region.x, y)));
    } else {
      for (int x = region.x; x < right(region); ++x) write(store, x, y, load(in, x, y));
    }
  }
}

}  // namespace

std::string Source::description() const {
  if (!name.empty()) return name;
  if (const SharedBytes* file = encoded()) return fmt::format("<{} bytes>", file->bytes.size());
  return std::holds_alternative<Tensor>(content) ? "<pixels>" : "<bytes>";
}

const SharedBytes* Source::encoded() const {
  if (const auto* jpeg = std::get_if<JpegFile>(&content)) return &jpeg->file;
  const auto* other = std::get_if<HostFile>(&content);
  return other != nullptr ? &other->file : nullptr;
}

bool Source::needs_host_decoder() const {
  const auto* jpeg = std::get_if<JpegFile>(&content);
  return jpeg != nullptr ? !jpeg->header.simple : std::holds_alternative<HostFile>(content);
}

const Tensor* Source::on_gpu() const {
  const auto* pixels = std::get_if<Tensor>(&content);
  return pixels != nullptr && !pixels->device().is_cpu() ? pixels : nullptr;
}

void load_on_host(const Source& source, Rect region, const View& out) try {
  errno = 0;
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    decode_jpeg(*jpeg, region, out);
  } else if (const auto* file = std::get_if<HostFile>(&source.content)) {
    (file->codec == HostFile::Codec::Png ? png::decode : webp::decode)(*file, region, out);
  } else if (const auto* pixels = std::get_if<Tensor>(&source.content)) {
    copy_pixels(view_of(*pixels), region, out);
  } else {
    throw BadFile(std::get<StandIn>(source.content).reason);
  }
} catch (const BadFile&) {
  // The libraries report some failed allocations as bad data, but malloc leaves its mark.
  if (errno == ENOMEM) throw std::bad_alloc();
  throw;
}

}  // namespace headrace
