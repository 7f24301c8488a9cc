// torchvision's RandAugment, TrivialAugmentWide and AutoAugment.
#include "headrace/transforms/policies.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/errors.hpp"
#include "graph/record_torch.hpp"
#include "transforms/checks.hpp"
#include "transforms/colour.hpp"
#include "transforms/distributions.hpp"
#include "transforms/policy_forms.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

enum class Effect {
  None,
  ShearX,
  ShearY,
  TranslateX,
  TranslateY,
  Rotate,
  Enhance,
  Posterize,
  Solarize,
  Whole
};

struct Operation {
  std::string_view name;
  /// Its letters in the tables below.
  std::string_view code;
  Effect effect;
  Adjustment adjustment = Adjustment::Invert;
};

// Invert is last, since only AutoAugment uses it.
constexpr std::array<Operation, 15> kOperations{{
    {"Identity", "Id", Effect::None},
    {"ShearX", "Kx", Effect::ShearX},
    {"ShearY", "Ky", Effect::ShearY},
    {"TranslateX", "Tx", Effect::TranslateX},
    {"TranslateY", "Ty", Effect::TranslateY},
    {"Rotate", "Ro", Effect::Rotate},
    {"Brightness", "Br", Effect::Enhance, Adjustment::Brightness},
    {"Color", "Sa", Effect::Enhance, Adjustment::Saturation},
    {"Contrast", "Co", Effect::Enhance, Adjustment::Contrast},
    {"Sharpness", "Sh", Effect::Enhance, Adjustment::Sharpness},
    {"Posterize", "Po", Effect::Posterize, Adjustment::Posterize},
    {"Solarize", "So", Effect::Solarize, Adjustment::Solarize},
    {"AutoContrast", "Au", Effect::Whole, Adjustment::Autocontrast},
    {"Equalize", "Eq", Effect::Whole, Adjustment::Equalize},
    {"Invert", "In", Effect::Whole, Adjustment::Invert},
}};

// The pairs that Cubuk et al. (2019) learned. Each half is an operation's code, its chance in tenths (A is
// ten), and its step of ten.
constexpr std::array<std::string_view, 3> kLearnedPairs{
    "Po48+Ro69 So65+Au60 Eq80+Eq60 Po67+Po66 Eq40+So24 Eq40+Ro88 So63+Eq60 Po85+EqA0 Ro23+So68 Eq60+Po46 "
    "Ro88+Sa40 Ro49+Eq60 Eq00+Eq80 In60+EqA0 Sa64+CoA8 Ro88+SaA2 Sa88+So87 Sh47+In60 Kx65+EqA0 Sa40+Eq60 "
    "Eq40+So24 So65+Au60 In60+EqA0 Sa64+CoA8 Eq80+Eq60 ",
    "In10+Co26 Ro72+Tx39 Sh81+Sh93 Ky58+Ty79 Au50+Eq90 Ky27+Po37 Sa43+Br67 Sh39+Br79 Eq60+Eq50 Co67+Sh65 "
    "Sa77+Tx58 Eq30+Au40 Ty43+Sh26 Br96+Sa28 So52+In00 Eq20+Au60 Eq20+Eq60 Sa99+Eq60 Au80+So28 Br13+Sa70 "
    "So45+Au90 Ty99+Ty79 Au90+So83 Eq80+In10 Ty79+Au90 ",
    "Kx94+In20 Ky98+In70 Eq60+So66 In90+Eq60 Eq60+Ro93 Kx94+Au80 Ky98+In40 Ky95+So26 In90+Au80 Eq60+Ro93 "
    "Kx94+So33 Ky88+In70 Eq90+Ty66 In90+Eq60 Co33+Ro84 In80+Ty02 Ky76+So48 In60+Ro84 Ky37+Tx93 Kx16+In60 "
    "So72+Ty67 Ky84+In80 Kx79+Ty83 Ky85+Au70 Kx72+In10 ",
};

/// The magnitudes at the last step.
struct Strongest {
  double shear;
  /// A shift is this share of the image's length, plus this many pixels.
  double shift_share;
  double shift_pixels;
  double degrees;
  double enhancement;
  double bits_lost;
};

constexpr Strongest kUsualRange{0.3, 150.0 / 331.0, 0, 30, 0.9, 4};
constexpr Strongest kWideRange{0.99, 0, 32, 135, 0.99, 6};

/// An element of torch.linspace, which counts from the nearer end in float32.
double spaced(double first, double last, int step, int steps) {
  const auto from = static_cast<float>(first);
  const auto to = static_cast<float>(last);
  const float gap = (to - from) / static_cast<float>(steps - 1);
  return step < steps / 2 ? std::fma(gap, static_cast<float>(step), from)
                          : std::fma(gap, static_cast<float>(step + 1 - steps), to);
}

class Augmenter {
 public:
  Augmenter(std::string_view name, Strongest strongest, int steps, PolicyForm form)
      : name_(name), strongest_(strongest), steps_(steps), form_(std::move(form)) {
    if (steps < 2) refuse("{}: num_magnitude_bins is {}; it must be 2 or more", name, steps);
    check_warp_filter(name, form_.filter);
  }

  /// The transform that checks a sample and then calls `body(*this, sample, random)`.
  template <class Body>
  Transform drawing(Body body) const {
    return with_draw([self = *this, body](Sample& sample, Random& random) {
      require_policy_input(self.name_, sample);
      body(self, sample, random);
    });
  }

  void apply(Sample& sample, Random& random, const Operation& operation, int step) const {
    const double amount = magnitude(operation.effect, step, sample.size(name_), draw::sign(random));
    sample.note(name_, {{operation.name, amount}});
    sample.map([&](const Item& item) { return changed(item, operation, amount, form_.fill[item.role()]); });
  }

 private:
  double magnitude(Effect effect, int step, Size size, double sign) const {
    const auto up_to = [&](double most) { return sign * spaced(0, most, step, steps_); };
    const auto shift = [&](int length) {
      return up_to(strongest_.shift_share * length + strongest_.shift_pixels);
    };
    switch (effect) {
      case Effect::ShearX:
      case Effect::ShearY: return up_to(strongest_.shear);
      case Effect::TranslateX: return shift(size.width);
      case Effect::TranslateY: return shift(size.height);
      case Effect::Rotate: return up_to(strongest_.degrees);
      case Effect::Enhance: return up_to(strongest_.enhancement);
      case Effect::Posterize:
        return std::rint(8 -
                         static_cast<float>(step) / static_cast<float>((steps_ - 1) / strongest_.bits_lost));
      case Effect::Solarize: return spaced(1, 0, step, steps_);
      default: return 0;
    }
  }

  Item changed(const Item& item, const Operation& operation, double amount, const Fill& fill) const {
    // A tensor gets a picture's bytes from every operation, the warps included.
    const auto as_picture = [&](const auto& warp) {
      return item.with(
          as_form(warp(Item{as_form(item.image, Form::Picture)}).image, node_of(item.image).format.form));
    };
    const auto moved = [&](std::array<double, 2> shift, std::array<double, 2> shear) {
      AffineMove move{.angle = 0, .translate = shift, .scale = 1, .shear = shear, .center = std::nullopt};
      if (operation.effect <= Effect::ShearY) move.center = {0, 0};
      return as_picture(
          [&](const Item& picture) { return affined(name_, picture, move, form_.filter, fill); });
    };
    const double slant = std::atan(amount) * (180 / std::numbers::pi);
    switch (operation.effect) {
      case Effect::None: return item;
      case Effect::ShearX: return moved({}, {slant, 0});
      case Effect::ShearY: return moved({}, {0, slant});
      case Effect::TranslateX: return moved({std::trunc(amount), 0}, {});
      case Effect::TranslateY: return moved({0, std::trunc(amount)}, {});
      case Effect::Rotate:
        return as_picture([&](const Item& picture) {
          return rotated(name_, picture, amount, form_.filter, false, std::nullopt, fill);
        });
      case Effect::Enhance: amount += 1; break;
      case Effect::Solarize: amount *= 255; break;
      default: break;
    }
    return adjusted(item, operation.adjustment, amount);
  }

  std::string_view name_;
  Strongest strongest_;
  int steps_;
  PolicyForm form_;
};

PolicyForm form_of(const PolicyOptions& options) {
  return {options.filter, PerRole<Fill>::all(options.fill)};
}

const Operation& any_operation(Random& random) {
  return kOperations.at(draw::index(random, kOperations.size() - 1));
}

}  // namespace

Transform rand_augment(int count, int magnitude, int bins, PolicyForm form) {
  const Augmenter augmenter("RandAugment", kUsualRange, bins, std::move(form));
  constexpr int kMostOperations = 10'000;
  if (count < 0 || count > kMostOperations)
    refuse("RandAugment: num_ops is {}; it must be from 0 to {}", count, kMostOperations);
  if (magnitude < 0 || magnitude >= bins)
    refuse("RandAugment: magnitude is {}; it must be from 0 to {}, below num_magnitude_bins", magnitude,
           bins - 1);
  return augmenter.drawing([=](const Augmenter& self, Sample& sample, Random& random) {
    for (int i = 0; i < count; ++i) self.apply(sample, random, any_operation(random), magnitude);
  });
}

Transform trivial_augment_wide(int bins, PolicyForm form) {
  const Augmenter augmenter("TrivialAugmentWide", kWideRange, bins, std::move(form));
  return augmenter.drawing([=](const Augmenter& self, Sample& sample, Random& random) {
    const Operation& operation = any_operation(random);
    self.apply(sample, random, operation, random.integer(0, bins - 1));
  });
}

Transform auto_augment(AutoAugmentPolicy policy, PolicyForm form) {
  static constexpr int kSteps = 10;
  static constexpr std::size_t kHalf = std::string_view("Po48+").size();
  const std::string_view pairs = kLearnedPairs.at(static_cast<std::size_t>(policy));
  const Augmenter augmenter("AutoAugment", kUsualRange, kSteps, std::move(form));
  return augmenter.drawing([=](const Augmenter& self, Sample& sample, Random& random) {
    const std::size_t start = 2 * kHalf * draw::index(random, pairs.size() / (2 * kHalf));
    for (const std::string_view half : {pairs.substr(start), pairs.substr(start + kHalf)}) {
      if (!random.chance(half[2] == 'A' ? 1 : (half[2] - '0') / 10.0)) continue;
      const auto* operation = std::ranges::find(kOperations, half.substr(0, 2), &Operation::code);
      self.apply(sample, random, *operation, half[3] - '0');
    }
  });
}

Transform rand_augment(int count, int magnitude, int bins, const PolicyOptions& options) {
  return rand_augment(count, magnitude, bins, form_of(options));
}

Transform trivial_augment_wide(int bins, const PolicyOptions& options) {
  return trivial_augment_wide(bins, form_of(options));
}

Transform auto_augment(AutoAugmentPolicy policy, const PolicyOptions& options) {
  return auto_augment(policy, form_of(options));
}

}  // namespace headrace::transforms
