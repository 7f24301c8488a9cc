// Transforms that resize, crop and flip.
#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/errors.hpp"
#include "transforms/checks.hpp"
#include "transforms/geometry.hpp"
#include "transforms/lengths.hpp"
#include "transforms/per_role.hpp"
#include "transforms/resized_rect.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

/// Where a centred crop starts. torchvision rounds half the margin to even when it crops, but rounds down
/// when it pads.
int centred(const Item& item, int length, int crop) {
  const bool pads = crop > length && item.role() != Role::Boxes && item.role() != Role::KeyPoints;
  return pads ? -((crop - length) / 2) : rounded((length - crop) / 2.0);
}

/// One axis of a random crop.
struct PaddedAxis {
  int length;
  int before;
  int after;

  int padded() const { return before + length + after; }

  void pad_to(int crop) {
    const int lack = std::max(0, crop - padded());
    before += lack;
    after += lack;
  }
};

Transform random_flip(std::string_view name, bool horizontally, double probability) {
  check_share(name, "p", probability);
  return with_draw([=](Sample& sample, Random& random) {
    const bool applied = random.chance(probability);
    sample.note(name, {{"applied", applied}});
    if (applied) sample.map([&](const Item& item) { return flipped(item, horizontally); });
  });
}

}  // namespace

Transform resize(Size size, Interpolation interpolation) {
  check_sides("Resize", size);
  return for_each_item([=](const Item& item) { return resized("Resize", item, size, interpolation); });
}

Transform resize_shorter_edge(int length, std::optional<int> max_length, Interpolation interpolation) {
  check_length("Resize", "size", length);
  if (max_length && *max_length <= length) {
    refuse("Resize: max_size is {}; it must be greater than size, which is {}", *max_length, length);
  }
  return for_each_item(
      [=](const Item& item) { return resized_by_edges("Resize", item, length, max_length, interpolation); });
}

Transform resize_longer_edge(int length, Interpolation interpolation) {
  check_length("Resize", "max_size", length);
  return for_each_item([=](const Item& item) {
    return resized_by_edges("Resize", item, std::nullopt, length, interpolation);
  });
}

Transform center_crop(Size size) {
  check_sides("CenterCrop", size);
  return for_each_item([=](const Item& item) {
    const auto [width, height] = item.size();
    return cropped(item, {centred(item, width, size.width), centred(item, height, size.height), size.width,
                          size.height});
  });
}

Transform crop(Rect rect) {
  check_sides("crop", {rect.width, rect.height});
  check_padding("crop", {rect.x, rect.y});
  return for_each_item([=](const Item& item) { return cropped(item, rect); });
}

std::vector<Transform> five_crops(Size size) {
  check_sides("FiveCrop", size);
  const auto corner = [size](int right, int bottom) {
    return for_each_item([=](const Item& item) {
      const auto [width, height] = item.size();
      if (size.width > width || size.height > height) {
        refuse("FiveCrop: the crop of {}x{} is larger than the image, which is {}x{}; resize it first",
               size.width, size.height, width, height);
      }
      return cropped(
          item, {right * (width - size.width), bottom * (height - size.height), size.width, size.height});
    });
  };
  return {corner(0, 0), corner(1, 0), corner(0, 1), corner(1, 1), center_crop(size)};
}

Transform flip(bool horizontally) {
  return for_each_item([=](const Item& item) { return flipped(item, horizontally); });
}

Transform random_crop(Size size, const RandomCropOptions& options) {
  return random_crop(size, options, PerRole<Fill>::all(options.fill));
}

Transform random_crop(Size size, const RandomCropOptions& options, PerRole<Fill> fill) {
  static constexpr std::string_view kName = "RandomCrop";
  check_sides(kName, size);
  check_padding(kName, options.padding);
  return with_draw([=, fill = std::move(fill)](Sample& sample, Random& random) {
    const Size whole = sample.size(kName);
    PaddedAxis x{whole.width, options.padding[0], options.padding[2]};
    PaddedAxis y{whole.height, options.padding[1], options.padding[3]};
    if (options.pad_if_needed || sample.has_only_stand_ins()) {
      x.pad_to(size.width);
      y.pad_to(size.height);
    }
    if (x.padded() < size.width || y.padded() < size.height) {
      refuse(
          "{}: the crop of {}x{} is larger than the image, which is {}x{} with its padding; resize it "
          "first, or set pad_if_needed",
          kName, size.width, size.height, x.padded(), y.padded());
    }
    const int top = random.integer(0, y.padded() - size.height);
    const int left = random.integer(0, x.padded() - size.width);
    sample.note(kName, {{"top", top},
                        {"left", left},
                        {"pad_left", x.before},
                        {"pad_top", y.before},
                        {"pad_right", x.after},
                        {"pad_bottom", y.after}});
    const Sides sides{x.before, y.before, x.after, y.after};
    const Rect rect{left, top, size.width, size.height};
    sample.map([&](const Item& item) {
      if (sides == Sides{}) return size == whole ? item : cropped(item, rect);
      return padded(kName, item, sides, options.padding_mode, fill[item.role()], rect);
    });
  });
}

Transform random_resized_crop(Size size, const RandomResizedCropOptions& options) {
  static constexpr std::string_view kName = "RandomResizedCrop";
  check_sides(kName, size);
  for (const double scale : options.scale) {
    if (!std::isfinite(scale) || scale < 0) refuse("{}: scale holds {}; it must be 0 or more", kName, scale);
  }
  check_positive(kName, "ratio", options.ratio);
  const std::array log_ratio{std::log(options.ratio[0]), std::log(options.ratio[1])};
  return with_draw([=](Sample& sample, Random& random) {
    const Rect rect = draw_rect(sample.size(kName), options, log_ratio, random);
    sample.note(kName, {{"top", rect.y}, {"left", rect.x}, {"height", rect.height}, {"width", rect.width}});
    sample.map(
        [&](const Item& item) { return resized(kName, cropped(item, rect), size, options.interpolation); });
  });
}

Transform random_horizontal_flip(double probability) {
  return random_flip("RandomHorizontalFlip", true, probability);
}

Transform random_vertical_flip(double probability) {
  return random_flip("RandomVerticalFlip", false, probability);
}

}  // namespace headrace::transforms
