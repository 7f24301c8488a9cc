// The file format of frames, and their conversion to RGB on the host.
#include "codecs/bytes.hpp"
#include "codecs/video/colour.hpp"
#include "codecs/video/ffmpeg.hpp"
#include "codecs/video/units.hpp"
#include "core/rect.hpp"

namespace headrace::video {
namespace {

// Chroma is repeated, and not interpolated.
void convert_plain(const AvFrame& picture, const YuvMatrix matrix, Rect region, const View& out) {
  const int first = region.x / 2;
  const int pairs = divide_up(right(region), 2) - first;
  std::vector<std::uint32_t> row(std::size_t{2} * pairs);
  for (int y = region.y; y < bottom(region); ++y) {
    const std::uint8_t* luma = picture.row(0, y) + std::ptrdiff_t{2} * first;
    const std::uint8_t* u = picture.row(1, y / 2) + first;
    const std::uint8_t* v = picture.row(2, y / 2) + first;
    std::uint32_t* __restrict words = row.data();
    for (std::ptrdiff_t i = 0; i < pairs; ++i) {
      const int blue = u[i];
      const int red = v[i];
      words[2 * i] = matrix.rgb(luma[2 * i], blue, red);
      words[2 * i + 1] = matrix.rgb(luma[2 * i + 1], blue, red);
    }
    std::copy_n(row.begin() + region.x % 2, region.width, pointer_to<std::uint32_t>(out.at(region.x, y)));
  }
}

class FrameFormat final : public FileFormat {
 public:
  std::string_view name() const override { return "video"; }

  // Only open_frame() makes files of this format.
  bool has_signature(std::string_view /*start*/) const override { return false; }
  bool read_header(EncodedFile& /*file*/, std::optional<Palette>& /*palette*/) const override {
    return false;
  }

  bool looks_whole(const EncodedFile& file) const override {
    const Run run(file.bytes);
    const Units units(run.coding().codec.data(), run.extradata());
    for (int i = 0; i <= packet_of(file); ++i) {
      if (!units.is_regular(run.packet(i))) return false;
    }
    return true;
  }

  void decode(const EncodedFile& file, Rect region, const View& out) const override {
    const Picture picture = picture_of(file);
    if (is_empty(region)) return;
    const Coding coding = Run(file.bytes).coding();
    if (is_plain(*picture, coding))
      return convert_plain(*picture, YuvMatrix::of(coding.matrix, coding.is_full_range != 0), region, out);
    const RgbRows rows(*picture, coding);
    for (int y = region.y; y < bottom(region); ++y) {
      pack_row(3, &rows.bytes[y * rows.pitch + std::size_t{3} * region.x], region.width,
               pointer_to<std::uint32_t>(out.at(region.x, y)));
    }
  }

  Route route(const EncodedFile& file) const override {
    const std::string_view reason = Run(file.bytes).coding().why_not_on_gpu();
    return {reason.empty() ? "gpu" : "ffmpeg", reason};
  }
};

}  // namespace

const FileFormat& file_format() {
  static constexpr FrameFormat kFormat;
  return kFormat;
}

std::optional<Source> open_frame(SharedBytes run, int packet, std::string name) {
  if (!Run::is_valid(run.bytes) || packet < 0 || packet >= Run(run.bytes).size()) return std::nullopt;
  FileHeader header;
  header.size = Run(run.bytes).coding().size;
  header.mode = Mode::RGB;
  header.set_header(packet);
  return Source{EncodedFile(std::move(run), file_format(), header), std::move(name)};
}

}  // namespace headrace::video
