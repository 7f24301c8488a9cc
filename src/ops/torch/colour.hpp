// torchvision's colour steps on tensors of uint8 or float32. Its two APIs round in different places.
#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops::torchvision {

inline void require_rgb(std::string_view operation, const Format& in) {
  if (require_plain_type(operation, in).channels() != 3)
    refuse("{}: the image has {} channel(s), but must have 3", operation, in.channels());
}

/// The luma, in whole levels for an image of bytes.
HR_SHARED float luma(const Pixel& pixel, const Format& in, bool v2) {
  const float red = 0.2989F * channel_value(pixel, in, 0);
  const float green = channel_value(pixel, in, 1);
  const float blue = channel_value(pixel, in, 2);
  const float sum = v2 ? fmaf(blue, 0.114F, fmaf(green, 0.587F, red)) : red + 0.587F * green + 0.114F * blue;
  return in.is_float() ? sum : truncf(sum);
}

/// `ratio` of a pixel and `rest` of a plainer one, clamped between black and white.
struct Shares {
  /// How the sum is rounded: as in v1, as in v2, or as in v2's sharpness, which adds a share of the
  /// difference.
  enum class Sum : std::int32_t { Separate = 0, Fused = 1, Difference = 2 };
  float ratio = 1;
  float rest = 0;
  Sum sum = Sum::Separate;

  void fields(auto&& visit) { visit("ratio", ratio), visit("rest", rest), visit("sum", sum); }

  HR_SHARED void blend(Pixel& pixel, const Format& in, const Pixel& plain) const {
    std::uint32_t bytes = 0;
    HR_UNROLL
    for (int c = 0; c < kMaxChannels; ++c) {
      const float value = channel_value(pixel, in, c);
      const float other = plain.floats[c];
      const float total = sum == Sum::Separate ? ratio * value + rest * other
                          : sum == Sum::Fused  ? fmaf(other, rest, ratio * value)
                                               : fmaf(other - value, rest, value);
      pixel.floats[c] = clamped(total, 0.0F, 1.0F);
      bytes |= truncated_to_byte(total) << (8 * c);
    }
    pixel.bytes = bytes;
  }
};

struct Grey : PointOp {
  static constexpr std::string_view name = "tensor_grey";
  std::int32_t v2 = 0;

  void fields(auto&& visit) { visit("v2", v2); }

  static Format output(const Format& in) {
    require_rgb(name, in);
    return in.with_channels(1);
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    pixel.floats[0] = luma(pixel, in, v2 != 0);
    pixel.bytes = truncated_to_byte(pixel.floats[0]);
  }
};

/// Brightness blends with black, and saturation with the pixel's own grey.
struct Fade : PointOp {
  static constexpr std::string_view name = "tensor_fade";
  Shares shares;
  std::int32_t to_grey = 0;

  void fields(auto&& visit) { shares.fields(visit), visit("to_grey", to_grey); }

  Format output(const Format& in) const {
    if (to_grey != 0) require_rgb(name, in);
    return require_plain_type(name, in);
  }

  HR_SHARED void apply(Pixel& pixel, const Format& in) const {
    const float plain = to_grey != 0 ? luma(pixel, in, shares.sum != Shares::Sum::Separate) : 0;
    shares.blend(pixel, in, {0, {plain, plain, plain, plain}});
  }
};

/// Blends with another image, as sharpness does, or with its one value, as contrast does.
struct Blend : PointOp {
  static constexpr std::string_view name = "tensor_blend";
  static constexpr bool binary = true;
  static constexpr bool positional = true;
  Shares shares;
  std::int32_t with_one_value = 0;

  void fields(auto&& visit) { shares.fields(visit), visit("with_one_value", with_one_value); }

  Format output(const Format& in, const Format& other) const {
    const Format wanted = with_one_value != 0 ? in.with(Size{1, 1}).with_channels(1) : in;
    if (other.size != wanted.size || other.channels() != wanted.channels() || other.dtype != DType::Float32)
      refuse("{}: the other image must be float32, and have the first one's shape or one value", name);
    return require_plain_type(name, in);
  }

  Rect needs_of_other(Rect wanted) const { return with_one_value != 0 ? Rect{0, 0, 1, 1} : wanted; }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    Pixel plain = with_one_value != 0 ? load(site.other, 0, 0) : load(site.other, site.x, site.y);
    HR_UNROLL
    for (int c = 1; c < kMaxChannels; ++c)
      plain.floats[c] = with_one_value != 0 ? plain.floats[0] : plain.floats[c];
    shares.blend(pixel, site.in, plain);
  }
};

/// Adds a share of a turn to the hue of an image of floats.
struct Hue : PointOp {
  static constexpr std::string_view name = "tensor_hue";
  float turn = 0;
  std::int32_t v2 = 0;

  void fields(auto&& visit) { visit("turn", turn), visit("v2", v2); }

  Format output(const Format& in) const {
    require_rgb(name, in);
    if (!in.is_float() || !(fabsf(turn) <= 0.5F))
      refuse("{}: it takes float32, and a turn of -0.5 to 0.5", name);
    return in;
  }

  HR_SHARED void apply(Pixel& pixel, const Format& /*in*/) const {
    const float red = pixel.floats[0];
    const float green = pixel.floats[1];
    const float blue = pixel.floats[2];
    const float high = greater(red, greater(green, blue));
    const float range = high - lesser(red, lesser(green, blue));
    const float saturation = range == 0 ? 0 : range / high;
    const auto below = [&](float value) { return range == 0 ? 0 : (high - value) / range; };
    const float lead = red == high ? 0.0F : green == high ? 2.0F : 4.0F;
    const float first = red == high ? blue : green == high ? red : green;
    const float second = red == high ? green : green == high ? blue : red;
    const float sixths = lead + below(first) - below(second);
    const float hue = within_a_turn(within_a_turn((v2 != 0 ? sixths * (1.0F / 6) : sixths / 6) + 1) + turn);

    const float whole_sixths = floorf(hue * 6);
    const float rest = hue * 6 - whole_sixths;
    const auto level = [high](float share) { return clamped(high * share, 0.0F, 1.0F); };
    const float low = level(1 - saturation);
    const float falling = level(1 - saturation * rest);
    const float rising = level(v2 != 0 ? saturation * rest + (1 - saturation) : 1 - saturation * (1 - rest));
    HR_UNROLL
    for (int c = 0; c < 3; ++c) {
      // Each channel goes through the same six sectors, two sectors after the channel before it.
      float sector = whole_sixths - static_cast<float>(2 * c);
      sector += sector < 0 ? 6.0F : 0.0F;
      pixel.floats[c] = sector == 1                  ? falling
                        : sector == 4                ? rising
                        : sector == 2 || sector == 3 ? low
                                                     : high;
    }
  }

  /// For a value from -1 up to 2.
  HR_SHARED static float within_a_turn(float value) {
    return value >= 1 ? value - 1 : value < 0 ? value + 1 : value;
  }
};

/// The levels that stretch each channel of bytes to the full range.
struct AutocontrastLevels : ReduceOp {
  static constexpr std::string_view name = "tensor_autocontrast_levels";
  std::int32_t v2 = 0;

  void fields(auto&& visit) { visit("v2", v2); }

  static Format output(const Format& in) {
    if (in.dtype != DType::UInt8) refuse("{}: the image is {}, but must be uint8", name, in.description());
    return in.with(kLevelsSize);
  }

  HR_SHARED void levels(const std::uint32_t* counts, bool /*alpha*/, std::uint8_t* table) const {
    int low = 255;
    int high = 0;
    for (int i = 0; i < 256; ++i) {
      if (counts[i] != 0) low = lesser(low, i), high = i;
    }
    const auto range = static_cast<float>(high - low);
    for (int i = 0; i < 256; ++i) {
      const auto above = static_cast<float>(i - low);
      const float stretched = v2 != 0 ? above / (range * (1.0F / 255)) : above * (1 / range * 255);
      table[i] = static_cast<std::uint8_t>(high > low ? truncated_to_byte(stretched) : i);
    }
  }
};

}  // namespace headrace::ops::torchvision
