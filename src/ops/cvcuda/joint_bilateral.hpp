#pragma once

#include "ops/cvcuda/window.hpp"
#include "ops/opencv/rounding.hpp"
#include "ops/pair_op.hpp"

namespace headrace::ops::cvcuda {

/// The mean of the disc that fits the window, weighted as by WindowMean, but with the differences of colour
/// taken in the other image. Bytes stay bytes.
struct JointBilateral : WindowOp {
  static constexpr std::string_view name = "joint_bilateral";
  static constexpr bool binary = true;
  static constexpr bool lengthy = true;
  float space_falloff = 0;
  float colour_falloff = 0;

  void fields(auto&& visit) {
    visit("width", window.width), visit("height", window.height);
    visit("space_falloff", space_falloff), visit("colour_falloff", colour_falloff);
  }

  Format output(const Format& in, const Format& guide) const {
    if (window.width != window.height || window.width % 2 == 0)
      refuse("{}: the window is {}x{}, but must be square and odd", name, window.width, window.height);
    return WindowOp::output(require_plain_type(name, PairOp::alike(name, in, guide))).with(in.dtype);
  }

  Rect needs_of_other(Rect wanted) const { return needs(wanted, {}); }

  HR_SHARED Pixel sample(const View& view, const Site& site) const {
    const View image = view;
    const View guide = site.other;
    const Format in = site.in;
    if (!image.packed_u8 || !guide.packed_u8) {
      const Pixel centre = floats_at(guide, in, site.x + window.width / 2, site.y + window.width / 2);
      return mean(site, [&](int x, int y, Pixel& value) {
        value = floats_at(image, in, x, y);
        const Pixel colour = floats_at(guide, in, x, y);
        float difference = 0;
        HR_UNROLL
        for (int c = 0; c < kMaxChannels; ++c)
          difference += c < in.channels() ? fabsf(colour.floats[c] - centre.floats[c]) : 0;
        return difference;
      });
    }
    const std::uint32_t used = UINT32_MAX >> (8 * (kMaxChannels - in.channels()));
    const std::uint32_t centre =
        load(guide, site.x + window.width / 2, site.y + window.width / 2).bytes & used;
    return mean(site, [&](int x, int y, Pixel& value) {
      const std::uint32_t bytes = word_at(image, x, y);
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c) value.floats[c] = opencv::byte_as_float(bytes, c);
      return summed_differences(word_at(guide, x, y) & used, centre);
    });
  }

  HR_SHARED static std::uint32_t word_at(const View& view, int x, int y) {
    return *pointer_to<const std::uint32_t>(view.at(x, y));
  }

  HR_SHARED static float summed_differences(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
    // The sum lands in the last bits of a float, as in opencv::float_of().
    constexpr float kNoFraction = 0x1p23F;
    std::uint32_t sum = same_bits<std::uint32_t>(kNoFraction);
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return same_bits<float>(sum) - kNoFraction;
#else
    int sum = 0;
    for (int c = 0; c < kMaxChannels; ++c) sum += std::abs(byte_of(a, c) - byte_of(b, c));
    return static_cast<float>(sum);
#endif
  }

  /// The weights of one row of the disc.
  struct Row {
    /// From the centre. The row runs from `-reach` to `reach`.
    int down, reach;
    float by_space, by_colour, of_row;

    HR_SHARED float weight(float across, float difference) const {
      float power = fmaf(by_colour * difference, difference, fmaf(by_space * across, across, of_row));
#ifdef __CUDA_ARCH__
      // exp2f() would spend three more instructions on weights below 2^-126, where the centre's is 1.
      asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
      return power;
#else
      return exp2f(power);
#endif
    }
  };

  template <class Visit>
  HR_SHARED void for_each_row(Visit visit) const {
    const int radius = window.width / 2;
    constexpr float kLog2OfE = 1.44269504F;
    const float by_space = -kLog2OfE * space_falloff;
    int reach = 0;
    HR_NO_UNROLL
    for (int down = -radius; down <= radius; ++down) {
      const auto is_inside = [&](std::int64_t across) {
        return across * across + std::int64_t{down} * down <= std::int64_t{radius} * radius;
      };
      while (is_inside(reach + 1)) ++reach;
      while (!is_inside(reach)) --reach;
      visit(Row{down, reach, by_space, -kLog2OfE * colour_falloff,
                by_space * static_cast<float>(down) * static_cast<float>(down)});
    }
  }

  /// `read(x, y, value)` sets a pixel's value, and returns how far its colour is from the centre's.
  template <class Read>
  HR_SHARED Pixel mean(const Site& site, Read read) const {
    const int radius = window.width / 2;
    Pixel sum;
    float total = 0;
    for_each_row([&](const Row& row) {
      auto across = static_cast<float>(-row.reach);
      for (int i = -row.reach; i <= row.reach; ++i, across += 1) {
        Pixel value;
        const float weight = row.weight(across, read(site.x + radius + i, site.y + radius + row.down, value));
        HR_UNROLL
        for (int c = 0; c < kMaxChannels; ++c) sum.floats[c] = fmaf(weight, value.floats[c], sum.floats[c]);
        total += weight;
      }
    });
    for (float& value : sum.floats) value /= total;
    return with_bytes(sum);
  }
};

}  // namespace headrace::ops::cvcuda
