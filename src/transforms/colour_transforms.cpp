// Transforms that change colours and channels.
#include "headrace/transforms/colour.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.hpp"
#include "graph/modes.hpp"
#include "graph/record_colour.hpp"
#include "transforms/checks.hpp"
#include "transforms/colour.hpp"
#include "transforms/distributions.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

struct Jitter {
  std::string_view name;
  Adjustment adjustment;
  Interval bounds;

  void check(std::string_view transform, Interval range) const {
    check_bounds(transform, name, range, bounds[0], bounds[1]);
  }
};

constexpr Interval kAnyFactor{0, std::numeric_limits<double>::infinity()};
constexpr Jitter kBrightness{"brightness", Adjustment::Brightness, kAnyFactor};
constexpr Jitter kContrast{"contrast", Adjustment::Contrast, kAnyFactor};
constexpr Jitter kSaturation{"saturation", Adjustment::Saturation, kAnyFactor};
constexpr Jitter kHue{"hue", Adjustment::Hue, {-0.5, 0.5}};
constexpr std::array kJitters{kBrightness, kContrast, kSaturation, kHue};

Pixels pixels_for(Adjustment adjustment) {
  return adjustment < Adjustment::Hue ? Pixels::WithAlpha : Pixels::Plain;
}

void check_amount(std::string_view transform, Adjustment adjustment, double amount) {
  if (adjustment < Adjustment::Hue && !(amount >= 0 && std::isfinite(amount)))
    refuse("{}: the factor is {}; it must be finite, and 0 or more", transform, amount);
  if (adjustment == Adjustment::Hue && !(std::abs(amount) <= kHue.bounds[1]))
    refuse("{}: the factor is {}; it must be from -0.5 to 0.5", transform, amount);
  if (adjustment == Adjustment::Posterize && !(amount >= 0 && amount <= 8))
    refuse("{}: bits is {}; it must be from 0 to 8", transform, amount);
  if (std::isnan(amount)) refuse("{}: the threshold is nan; it must be a number", transform);
}

void jitter(std::string_view transform, Sample& sample, Random& random, const Jitter& what, Interval range) {
  const double factor = draw::uniform(random, range);
  sample.note(transform, {{what.name, factor}});
  sample.map([&](const Item& item) { return adjusted(item, what.adjustment, factor); });
}

void shuffle_channels(std::string_view transform, Sample& sample, Random& random) {
  const std::vector<int> order = draw::permutation(random, shared_channels(transform, sample));
  for (const int channel : order) sample.note(transform, {{"channel", channel}});
  map_images(sample, [&](const Image& image) { return permute_channels(image, order); });
}

template <class Change>
Transform by_chance(std::string_view name, double probability, Pixels pixels, Change change) {
  check_share(name, "p", probability);
  return with_draw([=](Sample& sample, Random& random) {
    require_pixels(name, sample, pixels);
    const bool applied = random.chance(probability);
    sample.note(name, {{"applied", applied}});
    if (applied) sample.map(change);
  });
}

Transform random_adjustment(std::string_view name, Adjustment adjustment, double amount, double probability) {
  check_amount(name, adjustment, amount);
  return by_chance(name, probability, pixels_for(adjustment),
                   [=](const Item& item) { return adjusted(item, adjustment, amount); });
}

Image grey(const Image& image, int channels) {
  return image.convert(Mode::L).convert(mode_with_channels(channels));
}

bool converts_as_picture(const Item& item) {
  return item.role() == Role::Picture && item.image.dtype() == DType::UInt8 &&
         can_convert(item.image, Mode::RGB);
}

}  // namespace

Transform color_jitter(const ColorJitterOptions& options) {
  static constexpr std::string_view kName = "ColorJitter";
  const std::array ranges{options.brightness, options.contrast, options.saturation, options.hue};
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (const auto& range = ranges.at(i)) kJitters.at(i).check(kName, *range);
  }
  const Pixels pixels = options.hue ? Pixels::Plain : Pixels::WithAlpha;
  return with_draw([=](Sample& sample, Random& random) {
    require_pixels(kName, sample, pixels);
    for (const int i : draw::permutation(random, std::ssize(ranges))) {
      const auto at = static_cast<std::size_t>(i);
      if (const auto& range = ranges.at(at)) jitter(kName, sample, random, kJitters.at(at), *range);
    }
  });
}

Transform random_photometric_distort(const PhotometricDistortOptions& options) {
  static constexpr std::string_view kName = "RandomPhotometricDistort";
  const std::array ranges{options.brightness, options.contrast, options.saturation, options.hue};
  for (std::size_t i = 0; i < ranges.size(); ++i) kJitters.at(i).check(kName, ranges.at(i));
  check_share(kName, "p", options.probability);
  return with_draw([=](Sample& sample, Random& random) {
    require_pixels(kName, sample, Pixels::Plain);
    const auto maybe = [&](const Jitter& what, Interval range) {
      if (random.chance(options.probability)) jitter(kName, sample, random, what, range);
    };
    const bool contrast_before = random.chance(0.5);
    maybe(kBrightness, options.brightness);
    if (contrast_before) maybe(kContrast, options.contrast);
    maybe(kSaturation, options.saturation);
    maybe(kHue, options.hue);
    if (!contrast_before) maybe(kContrast, options.contrast);
    if (random.chance(options.probability)) shuffle_channels(kName, sample, random);
  });
}

Transform grayscale(int channels) {
  if (channels != 1 && channels != 3)
    refuse("Grayscale: num_output_channels is {}; it must be 1 or 3", channels);
  return for_each_item([=](const Item& item) {
    if (!item.is_image()) return item;
    if (!converts_as_picture(item)) require_pixels("Grayscale", {.items = {item}}, Pixels::Plain);
    return item.with(grey(item.image, channels));
  });
}

Transform random_grayscale(double probability) {
  return by_chance("RandomGrayscale", probability, Pixels::Plain, [](const Item& item) {
    return item.is_image() ? item.with(grey(item.image, item.image.channels())) : item;
  });
}

Transform to_rgb() {
  return for_each_item([](const Item& item) {
    if (!item.is_image()) return item;
    const bool tensor = item.role() != Role::Picture;
    if (converts_as_picture(item)) return item.with(item.image.convert(Mode::RGB));
    if (tensor && item.image.channels() == 1)
      return item.with(permute_channels(item.image, std::array{0, 0, 0}));
    if (!tensor || item.image.channels() == 2) require_pixels("RGB", {.items = {item}}, Pixels::Plain);
    return item;
  });
}

Transform random_channel_permutation() {
  static constexpr std::string_view kName = "RandomChannelPermutation";
  return with_draw([](Sample& sample, Random& random) {
    require_pixels(kName, sample, Pixels::Channels);
    shuffle_channels(kName, sample, random);
  });
}

Transform random_invert(double probability) {
  return random_adjustment("RandomInvert", Adjustment::Invert, 0, probability);
}

Transform random_posterize(int bits, double probability) {
  return random_adjustment("RandomPosterize", Adjustment::Posterize, bits, probability);
}

Transform random_solarize(double threshold, double probability) {
  return random_adjustment("RandomSolarize", Adjustment::Solarize, threshold, probability);
}

Transform random_autocontrast(double probability) {
  return random_adjustment("RandomAutocontrast", Adjustment::Autocontrast, 0, probability);
}

Transform random_equalize(double probability) {
  return random_adjustment("RandomEqualize", Adjustment::Equalize, 0, probability);
}

Transform random_adjust_sharpness(double factor, double probability) {
  return random_adjustment("RandomAdjustSharpness", Adjustment::Sharpness, factor, probability);
}

Transform adjust_images(std::string_view name, Adjustment adjustment, double amount) {
  check_amount(name, adjustment, amount);
  return without_draw([=, name = std::string(name)](Sample& sample) {
    require_pixels(name, sample, pixels_for(adjustment));
    sample.map([&](const Item& item) { return adjusted(item, adjustment, amount); });
  });
}

Transform permute_images(std::vector<int> order) {
  return without_draw([order = std::move(order)](Sample& sample) {
    require_pixels("permute_channels", sample, Pixels::Channels);
    map_images(sample, [&](const Image& image) {
      if (std::ssize(order) != image.channels()) {
        refuse(
            "permute_channels: permutation has {} values but the image has {} channels; give one for "
            "each",
            order.size(), image.channels());
      }
      std::vector<int> from_front = order;
      for (int& channel : from_front) channel += channel < 0 ? image.channels() : 0;
      return permute_channels(image, from_front);
    });
  });
}

}  // namespace headrace::transforms
