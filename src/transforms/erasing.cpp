// RandomErasing and erase.
#include <cmath>
#include <optional>

#include "graph/record_colour.hpp"
#include "headrace/transforms/colour.hpp"
#include "transforms/checks.hpp"
#include "transforms/colour.hpp"
#include "transforms/distributions.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

constexpr std::string_view kErasing = "RandomErasing";

void require_erasable(std::string_view transform, const Sample& sample) {
  require_pixels(transform, sample, Pixels::Channels);
  for (const Item& item : sample.items) {
    // Wider integers are held as bytes, which most values do not fit.
    if (const DType dtype = item.image.dtype(); item.is_image() && dtype != DType::UInt8 && !is_float(dtype))
      refuse<Unrecordable>("{}: it is not recorded for {}; put it before ToDtype", transform, name_of(dtype));
  }
}

Image erased(std::string_view transform, const Image& image, Rect rect, const std::vector<float>& value) {
  const auto channels = static_cast<std::size_t>(image.channels());
  if (value.size() != 1 && value.size() != channels) {
    refuse("{}: got {} values but the image has {} channels; give one value, or one per channel", transform,
           value.size(), channels);
  }
  Colour fill{};
  for (std::size_t c = 0; c < channels; ++c) {
    const float given = value[c % value.size()];
    // torch wraps what does not fit a byte.
    fill.at(c) =
        image.dtype() == DType::UInt8 ? std::trunc(given) - 256 * std::floor(std::trunc(given) / 256) : given;
  }
  return erase(image, rect, fill);
}

/// Tries ten areas and shapes for a rectangle that is smaller than the image both ways.
std::optional<Rect> draw_patch(Random& random, Size size, Interval scale, Interval ratio) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = draw::uniform(random, scale) * size.width * size.height;
    const double shape = draw::log_uniform(random, ratio);
    const double height = std::rint(std::sqrt(area * shape));
    const double width = std::rint(std::sqrt(area / shape));
    if (height >= size.height || width >= size.width) continue;
    Rect rect{0, 0, static_cast<int>(width), static_cast<int>(height)};
    rect.y = random.integer(0, size.height - rect.height);
    rect.x = random.integer(0, size.width - rect.width);
    return rect;
  }
  return std::nullopt;
}

}  // namespace

Transform random_erasing(const RandomErasingOptions& options) {
  check_share(kErasing, "p", options.probability);
  check_bounds(kErasing, "scale", options.scale, 0, 1);
  check_positive(kErasing, "ratio", options.ratio);
  return with_draw([=](Sample& sample, Random& random) {
    require_erasable(kErasing, sample);
    if (!random.chance(options.probability)) return;
    const std::optional<Rect> rect = draw_patch(random, sample.size(kErasing), options.scale, options.ratio);
    if (!rect) return;
    sample.note(kErasing, {{"i", rect->y}, {"j", rect->x}, {"h", rect->height}, {"w", rect->width}});
    const std::uint64_t seed = random.bits();
    map_images(sample, [&](const Image& image) {
      return options.value.empty() ? erase_with_noise(image, *rect, seed)
                                   : erased(kErasing, image, *rect, options.value);
    });
  });
}

Transform erase_images(Rect rect, std::vector<float> value) {
  return without_draw([rect, value = std::move(value)](Sample& sample) {
    require_erasable("erase", sample);
    map_images(sample, [&](const Image& image) { return erased("erase", image, rect, value); });
  });
}

}  // namespace headrace::transforms
