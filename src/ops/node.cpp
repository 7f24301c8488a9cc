#include "ops/node.hpp"

#include "codecs/png/chunks.hpp"
#include "codecs/webp.hpp"
#include "core/recycling_allocator.hpp"
#include "headrace/settings.hpp"

namespace headrace {
namespace {

// Chains are walked and freed by recursion, which this keeps well within a thread's stack.
constexpr int kMaxDepth = 2000;

// Large enough for the usual crops, so that a batch of nothing but bad files still gets its recipe's shape.
constexpr Size kStandInSize{512, 512};

struct SourceNode : Node {
  Source owned;
};

void join(Node& node, const Image& image) {
  node.other = ImageAccess::node(image);
  const Node& other = *node.other;
  if (node.on_gpu != nullptr && other.on_gpu != nullptr && node.on_gpu->device() != other.on_gpu->device()) {
    refuse<DeviceError>("one image is on {} and the other on {}; copy one with Tensor.to()",
                        node.on_gpu->device().str(), other.on_gpu->device().str());
  }
  if (node.on_gpu == nullptr) node.on_gpu = other.on_gpu;
  if (other.source != node.source && other.format.size != kLevelsSize) node.partner = other.source;
  node.depth = std::max(node.depth, other.depth + 1);
}

}  // namespace

Rect Node::needs(Rect wanted) const {
  Rect needed;
  if (is_empty(wanted)) return needed;
  op.visit([&]<class T>(const T& operation) {
    if constexpr (std::is_base_of_v<ViewOp, T>) {
      needed = operation.map(input->format).apply(wanted);
    } else {
      needed = operation.needs(wanted, input->format);
    }
  });
  return needed;
}

Rect Node::needs_of_other(Rect wanted) const {
  Rect needed;
  op.visit([&]<class T>(const T& operation) {
    if constexpr (BinaryOp<T>) needed = is_empty(wanted) ? Rect{} : operation.needs_of_other(wanted);
  });
  return needed;
}

Image record(const Image& input, const Op& op, const std::optional<Image>& other) {
  const Node& from = node_of(input);
  Node node{
      {}, op, ImageAccess::node(input), nullptr, from.source, from.partner, from.on_gpu, from.depth + 1};
  if (other) join(node, *other);
  op.visit([&]<class T>(const T& operation) {
    if (node.depth > kMaxDepth) {
      refuse("{}: an image holds at most {} operations; compute it and go on from its pixels", T::name,
             kMaxDepth);
    }
    if (other.has_value() != BinaryOp<T>) refuse("{}: wrong number of inputs", T::name);
    if constexpr (BinaryOp<T>) {
      node.format = operation.output(from.format, node.other->format);
    } else {
      node.format = operation.output(from.format);
    }
    if (node.format.size != from.format.size && !std::is_base_of_v<ReduceOp, T>)
      check_size(T::name, node.format.size);
  });
  return ImageAccess::make(std::allocate_shared<Node>(RecyclingAllocator<Node>(), std::move(node)));
}

Image from_source(Source source, const Format& format) {
  auto node = std::make_shared<SourceNode>(SourceNode{{format, {}, nullptr}, std::move(source)});
  node->source = &node->owned;
  node->on_gpu = node->owned.on_gpu();
  return ImageAccess::make(std::move(node));
}

Format format_of_file(const Source& source) {
  if (const auto* file = std::get_if<HostFile>(&source.content)) return {file->size, file->mode};
  const jpeg::Header& header = std::get<JpegFile>(source.content).header;
  return {header.size, header.component_count == 4 ? Mode::CMYK : mode_with_channels(header.component_count)};
}

std::optional<Image> open_file(SharedBytes file, std::string name) {
  const std::optional<jpeg::Header> header = jpeg::read_header(file.bytes);
  std::optional<Source> source = header ? std::nullopt : png::open(file);
  if (!header && !source) source = webp::open(file);
  if (header) source = Source{JpegFile{std::move(file), *header}, {}};
  if (!source) return std::nullopt;
  const Format format = format_of_file(*source);
  source->name = std::move(name);
  check_file_size(format.size, *source);
  return from_source(*std::move(source), format);
}

void check_file_size(Size size, const Source& source) {
  const auto fail = [&](const std::string& excess) {
    throw DecodeError(source.description(),
                      fmt::format("{}x{} is more than {}", size.width, size.height, excess));
  };
  if (const std::int64_t limit = get(Setting::MaxPixels); area(whole(size)) > limit)
    fail(fmt::format("{} pixels; raise settings.max_pixels to allow it", limit));
  if (std::max(size.width, size.height) > kMaxCoordinate)
    fail(fmt::format("{} pixels a side", kMaxCoordinate));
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
  if (pixels.dtype() != DType::UInt8 && pixels.dtype() != DType::Float32) {
    refuse("from_array: the type is {}, but must be uint8 or float32", name_of(pixels.dtype()));
  }
  const Format format{{static_cast<int>(shape[1]), static_cast<int>(shape[0])},
                      mode.value_or(mode_with_channels(channels)),
                      pixels.dtype()};
  if (const std::string_view mode_name = name_of(format.mode); format.channels() != channels) {
    refuse("from_array: mode {} has {} channels, but the pixels have {}", mode_name, format.channels(),
           channels);
  }
  check_size("from_array", format.size);
  return from_source({std::move(pixels), std::move(name), std::move(palette)}, format);
}

Image stand_in(std::string name, std::string reason) {
  return from_source({StandIn{std::move(reason)}, std::move(name)}, {kStandInSize});
}

}  // namespace headrace
