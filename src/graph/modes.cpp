#include "graph/modes.hpp"

#include "core/storage.hpp"
#include "graph/node.hpp"

namespace headrace {
namespace {

// The palette that the image's values index, if they do.
const Palette* palette_of(const Image& image) {
  const std::optional<Palette>& palette = node_of(image).source->palette;
  return palette && image.mode() == Mode::P && image.dtype() == DType::UInt8 ? &*palette : nullptr;
}

// Pillow would make the pixels of one colour transparent, which no operation does.
bool needs_colour_key(const Image& image, Mode to) {
  if (!has_alpha(to) || has_alpha(image.mode()) || image.mode() == Mode::P || !names_transparency(image))
    return false;
  // Pillow carries a palette's transparency on as a colour only if it is a single clear entry.
  const std::optional<Palette>& palette = node_of(image).source->palette;
  if (!palette) return true;
  const std::string& alphas = palette->alphas;
  return std::ranges::count(alphas, '\0') == 1 &&
         std::ranges::count(alphas, '\xFF') + 1 == std::ssize(alphas);
}

Image palette_table(const Palette& palette, Mode mode) {
  const ops::Convert convert{{}, mode};
  const Format rgba{kLevelsSize, Mode::RGBA};
  const int channels = convert.output(rgba).channels();
  const auto entry = [](const std::string& bytes, int index, std::uint32_t missing) {
    return index < std::ssize(bytes) ? static_cast<std::uint8_t>(bytes[index]) : missing;
  };
  const Shape shape{1, kLevelsSize.width, channels};
  const auto table = std::make_shared<std::vector<std::uint8_t>>();
  for (int i = 0; i < kLevelsSize.width; ++i) {
    Pixel pixel{entry(palette.alphas, i, 255) << 24};
    for (int c = 0; c < 3; ++c) pixel.bytes |= entry(palette.colours, 3 * i + c, 0) << (8 * c);
    convert.apply(pixel, rgba);
    for (int c = 0; c < channels; ++c) table->push_back(static_cast<std::uint8_t>(byte_of(pixel.bytes, c)));
  }
  return adopt_pixels(Tensor::wrap(table->data(), shape, {}, DType::UInt8, Device::cpu(), table), mode);
}

}  // namespace

bool names_transparency(const Image& image) {
  const EncodedFile* file = node_of(image).source->encoded();
  return file != nullptr && file->transparent;
}

bool can_convert(const Image& image, Mode mode) {
  const Format& format = node_of(image).format;
  return mode == format.mode ||
         (ops::Convert::knows(palette_of(image) != nullptr ? format.with(Mode::RGBA) : format, mode) &&
          !needs_colour_key(image, mode));
}

Image Image::convert(Mode mode) const {
  if (mode == this->mode()) return *this;
  if (needs_colour_key(*this, mode)) {
    refuse("convert: {} has a transparent colour, which cannot be recorded as {}; convert it to RGB or L",
           node_->source->description(), name_of(mode));
  }
  if (const Palette* palette = palette_of(*this); palette != nullptr && can_convert(*this, mode))
    return record(*this, ops::LookUp{}, palette_table(*palette, mode));
  return record(*this, ops::Convert{{}, mode});
}

}  // namespace headrace
