// timm's resizing, cropping and erasing.
#include "transforms/timm.hpp"

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "ops/colour_ops.hpp"
#include "transforms/checks.hpp"
#include "transforms/distributions.hpp"
#include "transforms/erasing.hpp"
#include "transforms/lengths.hpp"
#include "transforms/step.hpp"
#include "transforms/tints.hpp"

namespace headrace::transforms::timm {
namespace {

constexpr std::string_view kTimmErasing = "timm's RandomErasing";

Image with_patches(Image image, const ErasingOptions& options, const Sample& sample, Random& random) {
  const int patches = random.integer(options.count[0], options.count[1]);
  for (int patch = 0; patch < patches; ++patch) {
    const Interval scale{options.scale[0] / patches, options.scale[1] / patches};
    const auto rect = draw_patch(random, image.size(), scale, options.ratio);
    if (!rect) continue;
    sample.note(kTimmErasing, {{"i", rect->y}, {"j", rect->x}, {"h", rect->height}, {"w", rect->width}});
    Colour fill{};
    if (options.mode == ErasingMode::Colour)
      std::ranges::generate(fill, [&] { return static_cast<float>(draw::normal(random)); });
    image = options.mode == ErasingMode::Noise ? erase_with_noise(image, *rect, random.bits())
                                               : erase(image, *rect, fill);
  }
  return image;
}

}  // namespace

Transform resize_keep_ratio(const KeepRatioOptions& options, Interpolation interpolation) {
  static constexpr std::string_view kName = "ResizeKeepRatio";
  check_sides(kName, options.size);
  return with_draw([=](Sample& sample, Random& random) {
    const auto [width, height] = sample.size(kName);
    const double across = static_cast<double>(width) / options.size.width;
    const double down = static_cast<double>(height) / options.size.height;
    const double shrink =
        std::max(across, down) * options.longest + std::min(across, down) * (1 - options.longest);
    double scale = 1;
    if (random.chance(options.scale_probability)) {
      scale = draw::uniform(random, options.scale);
      if (options.scales_area) scale = 1 / std::sqrt(scale);
    }
    const double widen =
        random.chance(options.aspect_probability) ? std::sqrt(draw::log_uniform(random, options.aspect)) : 1;
    const auto scaled = [&](int length, double factor) {
      return static_cast<int>(std::fmin(std::fmax(std::rint(length * factor / shrink), 0), kMaxCoordinate));
    };
    const Size size{scaled(width, scale * widen), scaled(height, scale / widen)};
    sample.note(kName, {{"height", size.height}, {"width", size.width}});
    sample.map([&](const Item& item) { return resized(kName, item, size, interpolation); });
  });
}

Transform crop_or_pad(Size size, bool centred, PaddingMode mode, Fill fill) {
  const std::string_view name = centred ? "CenterCropOrPad" : "RandomCropOrPad";
  check_sides(name, size);
  return with_draw([=, fill = std::move(fill)](Sample& sample, Random& random) {
    const auto start = [&](int spare) {
      if (!centred) return random.integer(std::min(spare, 0), std::max(spare, 0));
      return spare < 0 ? spare / 2 : rounded(spare / 2.0);
    };
    const auto [width, height] = sample.size(name);
    const Rect rect{start(width - size.width), start(height - size.height), size.width, size.height};
    sample.note(name, {{"top", rect.y}, {"left", rect.x}});
    const Sides sides{std::max(0, -rect.x), std::max(0, -rect.y), std::max(0, rect.x + size.width - width),
                      std::max(0, rect.y + size.height - height)};
    const Rect part{std::max(0, rect.x), std::max(0, rect.y), size.width, size.height};
    sample.map([&](const Item& item) { return padded(name, item, sides, mode, fill, part); });
  });
}

Transform trim_border(int border) {
  if (border < 0 || border > kMaxCoordinate)
    refuse("TrimBorder: border_size is {}; it must be from 0 to {}", border, kMaxCoordinate);
  return without_draw([=](Sample& sample) {
    const auto [width, height] = sample.size("TrimBorder");
    const Rect rect{border, border, std::max(0, width - 2 * border), std::max(0, height - 2 * border)};
    sample.map([&](const Item& item) { return cropped(item, rect); });
  });
}

Transform random_erasing(const ErasingOptions& options) {
  check_erasing({options.probability, options.scale, options.ratio});
  if (const auto [least, most] = options.count; least < 0 || least > most)
    refuse("{}: the counts are {} and {}; they must be (min, max), from 0", kTimmErasing, least, most);
  return with_draw([=](Sample& sample, Random& random) {
    const auto images = std::ranges::count_if(sample.items, &Item::is_image);
    auto spared = options.splits > 1 ? images / options.splits : 0;
    map_images(sample, [&](const Image& image) {
      if (!is_float(image.dtype()) && options.mode != ErasingMode::Zero)
        refuse<WrongType>("{}: it needs a float tensor; put ToTensor before it", kTimmErasing);
      return spared-- <= 0 && random.chance(options.probability)
                 ? with_patches(image, options, sample, random)
                 : image;
    });
  });
}

}  // namespace headrace::transforms::timm
