// Between RGB and YUV, whose pixels may share their chroma, in the fixed point that OpenCV and CV-CUDA use.
#pragma once

#include "ops/opencv/rounding.hpp"

namespace headrace::ops::cvcuda {

/// The first four are 4:2:0: one channel, in which the chroma follows the rows of luma. The next three are
/// 4:2:2: four bytes for two pixels, as one channel or two. The last has three channels.
enum class YuvLayout : std::int32_t { Nv12, Nv21, I420, Yv12, Uyvy, Yuy2, Yvyu, Unshared };

struct YuvOp : WarpOp {
  static constexpr int kFractionBits = 20;
  static constexpr int kHalf = 1 << (kFractionBits - 1);
  static constexpr int kNoChroma = 128;
  YuvLayout layout = YuvLayout::Nv12;
  /// The luma of black.
  std::int32_t black = 0;
  /// A row of three for each channel of the result.
  std::int32_t weights[9] = {};

  void fields(auto&& visit) { visit("layout", layout), visit("black", black), visit("weights", weights); }

  static Rect needs(Rect /*wanted*/, const Format& in) { return whole(in.size); }
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }

  HR_SHARED bool is_420() const { return layout < YuvLayout::Uyvy; }
  HR_SHARED bool is_unshared() const { return layout == YuvLayout::Unshared; }
  HR_SHARED bool has_planes() const { return layout == YuvLayout::I420 || layout == YuvLayout::Yv12; }
  HR_SHARED int luma_place() const { return layout == YuvLayout::Uyvy ? 1 : 0; }
  HR_SHARED int starts_with_v() const {
    return layout == YuvLayout::Nv21 || layout == YuvLayout::Yv12 || layout == YuvLayout::Yvyu ? 1 : 0;
  }

  /// An opaque pixel.
  HR_SHARED std::uint32_t colour_of(int luma, int u, int v) const {
    const auto level = [&](const std::int32_t* row) {
      const int chroma = row[1] * (u - kNoChroma) + row[2] * (v - kNoChroma) + kHalf;
      return (row[0] * greater(luma - black, 0) + chroma) >> kFractionBits;
    };
    return pack_clamped(level(weights), level(weights + 3), level(weights + 6), 255);
  }

  /// Y, U or V of the mean of one pixel or four. It is not clamped.
  template <class... Pixels>
  HR_SHARED int sample_of(int channel, Pixels... pixels) const {
    int sum = ((channel == 0 ? black : kNoChroma) << kFractionBits) + kHalf;
    HR_UNROLL
    for (int c = 0; c < 3; ++c)
      sum += weights[3 * channel + c] * (... + byte_of(pixels, c)) >> (sizeof...(pixels) / 2);
    return sum >> kFractionBits;
  }

  /// `most` keeps the sums within an int.
  void check(const Format& in, int most) const {
    opencv::require_up_to("cvtcolor", "layout", layout, YuvLayout::Unshared);
    opencv::require_up_to("cvtcolor", "luma of black", black, 255);
    opencv::require_bytes("cvtcolor", in);
    for (const int weight : weights) {
      if (weight < -most || weight > most)
        refuse("cvtcolor: a weight is {}, but must be within {}", weight, most);
    }
  }
};

/// Gives one channel, three, or three and an opaque alpha.
struct FromYuv : YuvOp {
  static constexpr std::string_view name = "from_yuv";
  std::int32_t channels = 3;

  void fields(auto&& visit) { YuvOp::fields(visit), visit("channels", channels); }

  Format output(const Format& in) const {
    check(in, 4 << kFractionBits);
    if (is_unshared()) {
      if (in.channels() != 3) refuse("cvtcolor: the image is {}, but must have 3 channels", in.description());
      return in.with(mode_with_channels(channels));
    }
    const auto [width, height] = in.size;
    if (is_420() && (in.channels() != 1 || width % 2 != 0 || height % 3 != 0)) {
      refuse(
          "cvtcolor: the image is {}x{} {}, but 4:2:0 has one channel, an even width and a height that 3 "
          "divides",
          width, height, in.description());
    }
    if (!is_420() && (in.channels() > 2 || width * in.channels() % 4 != 0)) {
      refuse(
          "cvtcolor: the image is {}x{} {}, but 4:2:2 has one channel or two, and rows of whole groups of 4 "
          "bytes",
          width, height, in.description());
    }
    return in.with(mode_with_channels(channels))
        .with(is_420() ? Size{width, height / 3 * 2} : Size{width * in.channels() / 2, height});
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const auto byte_at = [&](int column, int row, int channel = 0) -> int {
      return *pointer_to<const std::uint8_t>(view.at(column, row) +
                                             static_cast<Address>(channel * view.step_channel));
    };
    if (is_unshared()) return {colour_of(byte_at(x, y), byte_at(x, y, 1), byte_at(x, y, 2))};
    const auto in_row = [&](int i) { return in.channels() == 2 ? byte_at(i / 2, y, i % 2) : byte_at(i, y); };
    const int height = in.size.height / 3 * 2;
    const auto chroma = [&](int which) {
      if (!is_420()) return in_row(x / 2 * 4 + 1 - luma_place() + 2 * which);
      if (!has_planes()) return byte_at(x / 2 * 2 + which, height + y / 2);
      const int half_row = y / 2 + which * height / 2;
      return byte_at(half_row % 2 * in.size.width / 2 + x / 2, height + half_row / 2);
    };
    const int luma = is_420() ? byte_at(x, y) : in_row(2 * x + luma_place());
    return {colour_of(luma, chroma(starts_with_v()), chroma(1 - starts_with_v()))};
  }
};

/// Gives any layout but 4:2:2.
struct ToYuv : YuvOp {
  static constexpr std::string_view name = "to_yuv";
  /// The chroma is the mean of its four pixels', and not that of the first.
  std::int32_t averages = 0;

  void fields(auto&& visit) { YuvOp::fields(visit), visit("averages", averages); }

  Format output(const Format& in) const {
    check(in, 1 << kFractionBits);
    if (in.channels() < 3) refuse("cvtcolor: the image is {}, but must have colours", in.description());
    if (is_unshared()) return in.with(mode_with_channels(3));
    if (!is_420()) refuse("cvtcolor: 4:2:2 can be read, but not written");
    const auto [width, height] = in.size;
    if (width % 2 != 0 || height % 2 != 0) {
      refuse("cvtcolor: the image is {}x{} {}, but 4:2:0 needs even sides", width, height, in.description());
    }
    return in.with(Mode::L).with(Size{width, height / 2 * 3});
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const auto [width, height] = in.size;
    if (is_unshared()) return {unshared(load(view, x, y).bytes)};
    int channel = 0;
    if (y >= height) {
      // Find the first of the four pixels that share this sample.
      const int half_row = 2 * (y - height) + (x >= width / 2 ? 1 : 0);
      const int which = has_planes() ? (half_row >= height / 2 ? 1 : 0) : x % 2;
      channel = 1 + (which ^ starts_with_v());
      y = has_planes() ? 2 * half_row - which * height : 2 * (y - height);
      x = has_planes() ? 2 * x - half_row % 2 * width : x - which;
    }
    const auto at = [&](int across, int down) { return load(view, x + across, y + down).bytes; };
    if (channel == 0 || averages == 0) return {clamp_to_byte(sample_of(channel, at(0, 0)))};
    return {clamp_to_byte(sample_of(channel, at(0, 0), at(1, 0), at(0, 1), at(1, 1)))};
  }

  HR_SHARED std::uint32_t unshared(std::uint32_t pixel) const {
    return pack_clamped(sample_of(0, pixel), sample_of(1, pixel), sample_of(2, pixel), 0);
  }
};

}  // namespace headrace::ops::cvcuda
