// timm's RandAugment and AutoAugment.
#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "ops/colour_ops.hpp"
#include "transforms/checks.hpp"
#include "transforms/distributions.hpp"
#include "transforms/step.hpp"
#include "transforms/timm.hpp"
#include "transforms/tints.hpp"

namespace headrace::transforms::timm {
namespace {

/// What one use of an operation drew.
struct Use {
  const AugmentOptions& options;
  /// The magnitude over ten.
  double level;
  double sign;
  /// From 0 to 1.
  double uniform;
  Resampling filter;

  double either_way(double most) const { return sign * (level * most); }
  double whole_part(double most) const { return std::trunc(level * most); }
  double between(double low, double high) const { return std::clamp(low + (high - low) * level, low, high); }

  Colour fill() const {
    Colour colour{};
    std::ranges::copy(options.fill, colour.begin());
    return colour;
  }
};

using Change = Image (*)(const Image&, const Use&);

/// Changes one coefficient of the identity.
Image skewed(const Image& image, const Use& use, std::size_t coefficient, double value) {
  std::array<double, 6> inverse{1, 0, 0, 0, 1, 0};
  inverse.at(coefficient) = value;
  return image.affine(image.size(), inverse, use.filter, use.fill());
}

Image with_bits(const Image& image, double bits) {
  return bits >= 8 ? image : posterize(image, static_cast<int>(std::max(bits, 0.0)));
}

template <Tint kTint>
Image whole_range(const Image& image, const Use& /*use*/) {
  return tinted(image, kTint, 0);
}

template <Tint kTint>
Image enhanced(const Image& image, const Use& use) {
  return tinted(image, kTint, use.level * 1.8 + 0.1);
}

template <Tint kTint>
Image enhanced_either_way(const Image& image, const Use& use) {
  return tinted(image, kTint, std::max(0.1, 1 + use.either_way(0.9)));
}

Image blurred(const Image& image, double sigma) { return box_gaussian_blur(image, sigma, sigma); }

struct NamedChange {
  std::string_view name;
  Change change;
};

using In = const Image&;
using By = const Use&;

constexpr auto kChanges = std::to_array<NamedChange>({
    {"AutoContrast", whole_range<Tint::Autocontrast>},
    {"Equalize", whole_range<Tint::Equalize>},
    {"Invert", whole_range<Tint::Invert>},
    {"Color", enhanced<Tint::Saturation>},
    {"Contrast", enhanced<Tint::Contrast>},
    {"Brightness", enhanced<Tint::Brightness>},
    {"Sharpness", enhanced<Tint::Sharpness>},
    {"ColorIncreasing", enhanced_either_way<Tint::Saturation>},
    {"ContrastIncreasing", enhanced_either_way<Tint::Contrast>},
    {"BrightnessIncreasing", enhanced_either_way<Tint::Brightness>},
    {"SharpnessIncreasing", enhanced_either_way<Tint::Sharpness>},
    {"Desaturate", [](In in, By by) { return adjust_saturation(in, 1 - by.between(0.5, 1)); }},
    {"Posterize", [](In in, By by) { return with_bits(in, by.whole_part(4)); }},
    {"PosterizeIncreasing", [](In in, By by) { return with_bits(in, 4 - by.whole_part(4)); }},
    {"PosterizeOriginal", [](In in, By by) { return with_bits(in, 4 + by.whole_part(4)); }},
    {"Solarize", [](In in, By by) { return solarize(in, by.whole_part(256)); }},
    {"SolarizeIncreasing", [](In in, By by) { return solarize(in, 256 - by.whole_part(256)); }},
    {"SolarizeAdd",
     [](In in, By by) { return add_below(in, 128, static_cast<int>(std::min(128.0, by.whole_part(110)))); }},
    {"GaussianBlur", [](In in, By by) { return blurred(in, by.between(0.1, 2)); }},
    {"GaussianBlurRand",
     [](In in, By by) { return blurred(in, 0.1 + (2 * by.between(0, 1) - 0.1) * by.uniform); }},
    {"Rotate",
     [](In in, By by) { return in.rotate(by.either_way(30), {.filter = by.filter, .fill = by.fill()}); }},
    {"ShearX", [](In in, By by) { return skewed(in, by, 1, by.either_way(0.3)); }},
    {"ShearY", [](In in, By by) { return skewed(in, by, 3, by.either_way(0.3)); }},
    {"TranslateX",
     [](In in, By by) { return skewed(in, by, 2, by.either_way(by.options.translate_pixels)); }},
    {"TranslateY",
     [](In in, By by) { return skewed(in, by, 5, by.either_way(by.options.translate_pixels)); }},
    {"TranslateXRel",
     [](In in,
        By by) { return skewed(in, by, 2, by.either_way(by.options.translate_share) * in.size().width); }},
    {"TranslateYRel",
     [](In in,
        By by) { return skewed(in, by, 5, by.either_way(by.options.translate_share) * in.size().height); }},
});

class AugmentOp {
 public:
  AugmentOp(const AugmentOptions& options)  // NOLINT(google-explicit-constructor)
      : options_(options), named_(std::ranges::find(kChanges, options.name, &NamedChange::name)) {
    if (named_ == kChanges.end()) refuse("AugmentOp: there is no operation named {}", options.name);
    if (options.filters.empty() || options.fill.size() > kMaxChannels || !std::isfinite(options.magnitude) ||
        !(options.max_magnitude >= 0)) {
      refuse("AugmentOp: {} needs an interpolation, a fill of at most 4 values, and a finite magnitude",
             options.name);
    }
  }

  /// Throws Unrecordable for a sample that some outcome would not suit.
  void check(std::string_view transform, const Sample& sample) const {
    if (sample.has_only_stand_ins()) return;
    if (std::ssize(options_.fill) != shared_channels(transform, sample)) {
      refuse<Unrecordable>(
          "{}: the fill has {} values, which is not one per channel; convert the image first", transform,
          options_.fill.size());
    }
  }

  void apply(std::string_view transform, Sample& sample, Random& random) const {
    if (!random.chance(options_.probability)) return;
    double magnitude = options_.magnitude;
    if (std::isinf(options_.deviation)) {
      magnitude *= random.uniform();
    } else if (options_.deviation > 0) {
      magnitude += options_.deviation * draw::normal(random);
    }
    magnitude = std::clamp(magnitude, 0.0, options_.max_magnitude);
    const Use use{options_, magnitude / 10, draw::sign(random), random.uniform(),
                  options_.filters[draw::index(random, options_.filters.size())]};
    sample.note(transform, {{named_->name, magnitude},
                            {"sign", use.sign},
                            {"uniform", use.uniform},
                            {"filter", static_cast<int>(use.filter)}});
    map_images(sample, [&](const Image& image) { return named_->change(image, use); });
  }

 private:
  AugmentOptions options_;
  const NamedChange* named_;
};

void check_sample(std::string_view transform, const Sample& sample,
                  const std::vector<AugmentOp>& operations) {
  require_policy_input(transform, sample);
  for (const AugmentOp& operation : operations) operation.check(transform, sample);
}

}  // namespace

Transform rand_augment(const std::vector<AugmentOptions>& operations, int count,
                       std::vector<double> weights) {
  static constexpr std::string_view kName = "timm's RandAugment";
  if (!weights.empty()) check_weights(kName, weights, operations.size());
  const auto possible = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
  if (operations.empty() || count < 0 || (!weights.empty() && count > possible))
    refuse("{}: cannot draw {} layers from these {} operations", kName, count, operations.size());
  return with_draw([ops = std::vector<AugmentOp>(operations.begin(), operations.end()), count,
                    weights = std::move(weights)](Sample& sample, Random& random) {
    check_sample(kName, sample, ops);
    std::vector<double> left = weights;
    for (int layer = 0; layer < count; ++layer) {
      const std::size_t chosen =
          left.empty() ? draw::index(random, ops.size()) : draw::weighted(random, left);
      if (!left.empty()) left[chosen] = 0;
      ops[chosen].apply(kName, sample, random);
    }
  });
}

Transform auto_augment(const std::vector<std::vector<AugmentOptions>>& policy) {
  static constexpr std::string_view kName = "timm's AutoAugment";
  if (policy.empty()) refuse("{}: the policy is empty", kName);
  std::vector<std::vector<AugmentOp>> lists;
  lists.reserve(policy.size());
  for (const auto& list : policy) lists.emplace_back(list.begin(), list.end());
  return with_draw([lists = std::move(lists)](Sample& sample, Random& random) {
    for (const auto& list : lists) check_sample(kName, sample, list);
    for (const AugmentOp& operation : lists[draw::index(random, lists.size())])
      operation.apply(kName, sample, random);
  });
}

}  // namespace headrace::transforms::timm
