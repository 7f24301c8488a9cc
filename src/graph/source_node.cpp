// Nodes that start a chain: files, pixels and stand-ins for bad files.
#include "codecs/frames.hpp"
#include "graph/node.hpp"
#include "headrace/settings.hpp"

namespace headrace {
namespace {

// Large enough for the usual crops, so that a batch of nothing but bad files still gets its recipe's shape.
constexpr Size kStandInSize{512, 512};

// The source is a base, so that it exists before the node that points to it.
struct SourceNode : Source, Node {
  SourceNode(Source&& pixels, const Format& format) : Source(std::move(pixels)), Node(format, *this) {}
};

std::optional<Image> image_of_file(std::optional<Source> source) {
  if (!source) return std::nullopt;
  const Format format = format_of_file(*source);
  check_file_size(format.size, *source);
  return from_source(*std::move(source), format);
}

}  // namespace

Image from_source(Source source, const Format& format) {
  return ImageAccess::make(std::make_shared<SourceNode>(std::move(source), format));
}

Format format_of_file(const Source& source) {
  const EncodedFile& file = std::get<EncodedFile>(source.content);
  return {file.size, file.mode, file.mode == Mode::I16 ? DType::UInt16 : DType::UInt8};
}

std::optional<Image> open_file(SharedBytes file, std::string name) {
  return image_of_file(open_source(std::move(file), std::move(name)));
}

std::optional<Image> open_frame(SharedBytes run, int packet, std::string name) {
  return image_of_file(video::open_frame(std::move(run), packet, std::move(name)));
}

void check_file_size(Size size, const Source& source) {
  const auto fail = [&](const std::string& excess) {
    throw DecodeError(source.description(),
                      fmt::format("{}x{} is more than {}", size.width, size.height, excess));
  };
  if (const std::int64_t limit = get(Setting::MaxPixels); area(whole(size)) > limit)
    fail(fmt::format("{} pixels; raise settings.max_pixels to allow it", limit));
  // For far longer rows Pillow reports a lack of memory, and far more rows take it gigabytes of pointers.
  constexpr int kLongestSide = 1 << 24;
  if (std::max(size.width, size.height) > kLongestSide) fail(fmt::format("{} pixels a side", kLongestSide));
}

Image adopt_pixels(Tensor pixels, std::optional<Mode> mode, std::string name,
                   std::optional<Palette> palette) {
  const Shape& shape = pixels.shape();
  const std::int64_t channels = shape.size() == 3 ? shape[2] : 1;
  if ((shape.size() != 2 && shape.size() != 3) || channels < 1 || channels > kMaxChannels ||
      std::max(shape[0], shape[1]) > kMaxCoordinate) {
    refuse("from_array: the shape is ({}), but must be (H, W) or (H, W, C) with 1 to 4 channels",
           listed(shape));
  }
  if (pixels.dtype() != DType::UInt8 && pixels.dtype() != DType::UInt16 && pixels.dtype() != DType::Float32) {
    refuse("from_array: the type is {}, but must be uint8, uint16 or float32", name_of(pixels.dtype()));
  }
  const Format format = Format{{static_cast<int>(shape[1]), static_cast<int>(shape[0])}}
                            .with(pixels.dtype())
                            .with(mode.value_or(mode_with_channels(channels)));
  if (format.channels() != channels) {
    refuse("from_array: mode {} has {} channels, but the pixels have {}", name_of(format.mode),
           format.channels(), channels);
  }
  check_size("from_array", format.size);
  return from_source({std::move(pixels), std::move(name), std::move(palette)}, format);
}

Image stand_in(std::string name, std::string reason) {
  return from_source({StandIn{std::move(reason)}, std::move(name)}, {kStandInSize});
}

}  // namespace headrace
