// Transforms that pad, or draw a new size.
#include <algorithm>
#include <string_view>

#include "transforms/checks.hpp"
#include "transforms/distributions.hpp"
#include "transforms/lengths.hpp"
#include "transforms/per_role.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

/// A resize to the size that `draw(Size, Random&)` gives.
template <class DrawSize>
Transform resize_to_drawn(std::string_view name, Interpolation interpolation, const DrawSize& draw) {
  return with_draw([=](Sample& sample, Random& random) {
    const Size size = draw(sample.size(name), random);
    sample.note(name, {{"height", size.height}, {"width", size.width}});
    sample.map([&](const Item& item) { return resized(name, item, size, interpolation); });
  });
}

/// A thin image keeps a pixel, where torchvision fails.
Size size_times(Size size, double factor) {
  return {std::max(1, truncated(size.width * factor)), std::max(1, truncated(size.height * factor))};
}

}  // namespace

Transform pad(Sides padding, PaddingMode mode, const Fill& fill) {
  return pad(padding, mode, PerRole<Fill>::all(fill));
}

Transform pad(Sides padding, PaddingMode mode, PerRole<Fill> fill) {
  check_padding("Pad", padding);
  return for_each_item([=, fill = std::move(fill)](const Item& item) {
    return padded("Pad", item, padding, mode, fill[item.role()]);
  });
}

Transform random_zoom_out(const RandomZoomOutOptions& options) {
  return random_zoom_out(options, PerRole<Fill>::all(options.fill));
}

Transform random_zoom_out(const RandomZoomOutOptions& options, PerRole<Fill> fill) {
  static constexpr std::string_view kName = "RandomZoomOut";
  check_bounds(kName, "side_range", options.side_range, 1);
  check_share(kName, "p", options.probability);
  return with_draw([=, fill = std::move(fill)](Sample& sample, Random& random) {
    require_fill(kName, sample, fill);
    if (!random.chance(options.probability)) return sample.note(kName, {{"applied", 0}});
    const Size size = sample.size(kName);
    const Size canvas = size_times(size, draw::uniform(random, options.side_range));
    const int left = truncated((canvas.width - size.width) * random.uniform());
    const int top = truncated((canvas.height - size.height) * random.uniform());
    const int right = canvas.width - size.width - left;
    const int bottom = canvas.height - size.height - top;
    sample.note(kName, {{"applied", 1}, {"left", left}, {"top", top}, {"right", right}, {"bottom", bottom}});
    sample.map([&](const Item& item) {
      return padded(kName, item, {left, top, right, bottom}, PaddingMode::Constant, fill[item.role()]);
    });
  });
}

Transform random_resize(int min_length, int max_length, Interpolation interpolation) {
  static constexpr std::string_view kName = "RandomResize";
  check_length(kName, "min_size", min_length);
  check_length(kName, "max_size", max_length);
  if (max_length <= min_length) {
    refuse("{}: max_size is {}; it must be greater than min_size, which is {}", kName, max_length,
           min_length);
  }
  return with_draw([=](Sample& sample, Random& random) {
    const int length = random.integer(min_length, max_length - 1);
    sample.note(kName, {{"size", length}});
    sample.map(
        [&](const Item& item) { return resized_by_edges(kName, item, length, std::nullopt, interpolation); });
  });
}

Transform random_shortest_size(std::vector<int> lengths, std::optional<int> max_length,
                               Interpolation interpolation) {
  static constexpr std::string_view kName = "RandomShortestSize";
  if (lengths.empty()) refuse("{}: min_size is empty; give at least one length", kName);
  for (const int length : lengths) check_length(kName, "min_size", length);
  if (max_length) check_length(kName, "max_size", *max_length);
  return resize_to_drawn(kName, interpolation, [=, lengths = std::move(lengths)](Size size, Random& random) {
    const double length =
        lengths[static_cast<std::size_t>(random.integer(0, static_cast<int>(lengths.size()) - 1))];
    const auto [shorter, longer] = std::minmax(size.width, size.height);
    const double limit = max_length ? static_cast<double>(*max_length) / longer : HUGE_VAL;
    return size_times(size, std::min(length / shorter, limit));
  });
}

Transform scale_jitter(Size target, std::array<double, 2> scale_range, Interpolation interpolation) {
  static constexpr std::string_view kName = "ScaleJitter";
  for (const int length : {target.width, target.height}) check_length(kName, "target_size", length);
  check_bounds(kName, "scale_range", scale_range, 0);
  return resize_to_drawn(kName, interpolation, [=](Size size, Random& random) {
    const double fit = std::min(static_cast<double>(target.width) / size.width,
                                static_cast<double>(target.height) / size.height);
    return size_times(size, fit * draw::uniform(random, scale_range));
  });
}

}  // namespace headrace::transforms
