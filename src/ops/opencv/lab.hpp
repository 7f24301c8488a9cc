#pragma once

#include "ops/opencv/rounding.hpp"

namespace headrace::ops::opencv {

/// `cvtColor` of bytes between sRGB and Lab, in integers. The other image is a row of curves.
struct Lab : PointOp {
  /// Where each curve starts in that row. To Lab: a level's light in 2040ths, and light's cube root in
  /// 32768ths. Back: an L's light and its cube root in 16384ths, and the level of light in 4096ths.
  static constexpr int kLight = 0, kRoot = 256, kCurvesToLab = kRoot + 2041;
  static constexpr int kLightOfL = 0, kRootOfL = 256, kLevel = 512, kCurvesToRgb = kLevel + 4096;

  static constexpr std::string_view name = "opencv_lab";
  static constexpr bool binary = true;
  std::int32_t to_rgb = 0;

  void fields(auto&& visit) { visit("to_rgb", to_rgb); }

  HR_SHARED int curve_length() const { return to_rgb != 0 ? kCurvesToRgb : kCurvesToLab; }

  Format output(const Format& in, const Format& curves) const {
    if (in.channels() != 3) refuse("{}: the image has {} channel(s), but must have 3", name, in.channels());
    if (curves.size != Size{curve_length(), 1} || curves.dtype != DType::Float32)
      refuse("{}: the curves must be a row of {} in float32", name, curve_length());
    return require_bytes(name, in);
  }

  Rect needs_of_other(Rect /*wanted*/) const { return {0, 0, curve_length(), 1}; }

  /// Bounded, since a pickle can hold any curves.
  HR_SHARED int curve(const View& curves, int start, int i) const {
    const float value = *pointer_to<const float>(curves.at(clamped(start + i, start, curve_length() - 1), 0));
    return static_cast<int>(lesser(greater(0.0F, value), to_rgb != 0 ? 16384.0F : 32768.0F));
  }

  HR_SHARED static int descaled(int value, int bits) { return (value + (1 << (bits - 1))) >> bits; }

  HR_SHARED void apply(Pixel& pixel, const Site& site) const {
    pixel.bytes = to_rgb != 0 ? rgb_of(pixel.bytes, site.other) : lab_of(pixel.bytes, site.other);
  }

  HR_SHARED std::uint32_t lab_of(std::uint32_t rgb, const View& curves) const {
    const int r = curve(curves, kLight, byte_of(rgb, 0));
    const int g = curve(curves, kLight, byte_of(rgb, 1));
    const int b = curve(curves, kLight, byte_of(rgb, 2));
    const int x = curve(curves, kRoot, descaled(1777 * r + 1541 * g + 778 * b, 12));
    const int y = curve(curves, kRoot, descaled(871 * r + 2929 * g + 296 * b, 12));
    const int z = curve(curves, kRoot, descaled(73 * r + 448 * g + 3575 * b, 12));
    return pack_clamped(descaled(296 * y - 1336934, 15), descaled(500 * (x - y), 15) + 128,
                        descaled(200 * (y - z), 15) + 128, 0);
  }

  HR_SHARED std::uint32_t rgb_of(std::uint32_t lab, const View& curves) const {
    const auto cubed = [](int root) {
      return root <= 3390 ? root * 108 / 841 - 290 : root * root / 16384 * root / 16384;
    };
    const int root = curve(curves, kRootOfL, byte_of(lab, 0));
    const int x = cubed(root + descaled(268435 * byte_of(lab, 1) - 3968, 13) - 4194);
    const int y = curve(curves, kLightOfL, byte_of(lab, 0));
    const int z = cubed(root - descaled(41943 * byte_of(lab, 2) - 240, 9) + 10484);
    return pack_clamped(curve(curves, kLevel, descaled(12615 * x - 6296 * y - 2223 * z, 14)),
                        curve(curves, kLevel, descaled(-3773 * x + 7684 * y + 185 * z, 14)),
                        curve(curves, kLevel, descaled(217 * x - 836 * y + 4715 * z, 14)), 0);
  }
};

}  // namespace headrace::ops::opencv
