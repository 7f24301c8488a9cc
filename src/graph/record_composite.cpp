#include "graph/record_composite.hpp"

#include <vector>

#include "core/storage.hpp"
#include "graph/node.hpp"
#include "graph/record_torch.hpp"

namespace headrace {
namespace {

struct Band {
  Image image;
  int channel;
};

// Looks through a choice of channels, so that bands which were split from one image are known as such.
Band band_of(const Image& image, int channel) {
  Band band{image, channel};
  node_of(image).op.visit<ops::Permute>([&](const auto& op) { band = {input_of(image), op.order[channel]}; });
  return band;
}

std::vector<Band> bands_of(const Image& image) {
  std::vector<Band> bands;
  bands.reserve(kMaxChannels);
  for (int c = 0; c < image.channels(); ++c) bands.push_back(band_of(image, c));
  return bands;
}

// Moves each image's bands to their places, and takes them from there.
Image joined(std::span<const Band> bands, Mode mode) {
  std::optional<Image> result;
  for (int first = 0, done = 0; first < std::ssize(bands); ++first) {
    if ((done >> first & 1) != 0) continue;
    ops::Permute permute{{}, mode};
    int taken = 0;
    for (int c = first; c < std::ssize(bands); ++c) {
      if (&node_of(bands[c].image) != &node_of(bands[first].image)) continue;
      permute.order[c] = bands[c].channel;
      taken |= 1 << c;
    }
    const Image moved = record(bands[first].image, permute);
    result = result ? record(*result, ops::TakeChannels{{}, taken}, moved) : moved;
    done |= taken;
  }
  return *result;
}

// An operation has two inputs, so the mask travels as a channel of the patch. Where the patch has none to
// spare, the mask takes the place of the last channel, and then of the first.
Image paste_through(const Image& canvas, const Image& patch, ops::Paste op, const Image& mask) {
  std::vector<Band> bands = bands_of(patch);
  const Band weight = band_of(cast(mask, patch.dtype()), mask.channels() - 1);
  op.mask = patch.channels() - 1;
  if (&node_of(weight.image) == &node_of(bands.back().image) && weight.channel == bands.back().channel)
    return record(canvas, op, patch);
  if (bands.size() < kMaxChannels) {
    bands.push_back(weight);
    ++op.mask;
    return record(canvas, op, joined(bands, mode_with_channels(std::ssize(bands))));
  }
  const Band last = std::exchange(bands.back(), weight);
  op.kept = 0b1000;
  const Image colours = record(canvas, op, joined(bands, Mode::RGBA));
  op.mask = 0;
  op.kept = 0b0111;
  return record(colours, op, joined(std::array{weight, weight, weight, last}, Mode::RGBA));
}

}  // namespace

Image constant(Size size, const std::array<float, 4>& values, Mode mode, DType dtype) {
  // The planner knows that padding an empty image gives the same pixel everywhere.
  static const auto& kNoMemory = *new auto(allocate_on_host(0));
  const Tensor empty = TensorAccess::make(kNoMemory, 0, {0, 0, channels_of(mode)}, {}, DType::UInt8);
  return record(cast(adopt_pixels(empty, mode), dtype),
                ops::Pad{{}, whole(size), Border::Constant, {values[0], values[1], values[2], values[3]}});
}

Image paste_at(const Image& canvas, const Image& patch, int x, int y, const std::optional<Image>& mask) {
  if (patch.channels() != canvas.channels() || patch.dtype() != canvas.dtype()) {
    refuse("paste: the canvas is {} and the patch {}, but they must have one type and as many channels",
           node_of(canvas).format.description(), node_of(patch).format.description());
  }
  if (mask && (mask->size() != patch.size() || mask->dtype() != DType::UInt8))
    refuse("paste: the mask must be uint8, and as large as the patch");
  x = std::clamp(x, -kMaxCoordinate, kMaxCoordinate);
  y = std::clamp(y, -kMaxCoordinate, kMaxCoordinate);
  const Rect rect = intersection({x, y, patch.size().width, patch.size().height}, whole(canvas.size()));
  // A patch that does not show is still recorded, since its file may be bad.
  const ops::Paste op = is_empty(rect) ? ops::Paste{} : ops::Paste{{}, rect, x, y};
  return mask ? paste_through(canvas, patch, op, *mask) : record(canvas, op, patch);
}

Image paste(const Image& image, const Image& other, Rect rect) {
  ops::PairOp::alike("CutMix", node_of(image).format, node_of(other).format);
  rect = intersection(rect, whole(image.size()));
  return is_empty(rect) ? image : record(image, ops::Paste{{}, rect}, other);
}

Image join_channels(std::span<const Image> images, std::optional<Mode> mode) {
  std::vector<Band> bands;
  for (const Image& image : images) std::ranges::move(bands_of(image), std::back_inserter(bands));
  const Mode plain = mode_with_channels(std::ssize(bands));
  if (mode && channels_of(*mode) != std::ssize(bands))
    refuse("merge: mode {} has {} channels, but the images have {}", name_of(*mode), channels_of(*mode),
           bands.size());
  return joined(bands, mode.value_or(plain));
}

}  // namespace headrace
