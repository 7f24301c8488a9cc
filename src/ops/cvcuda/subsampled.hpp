// Between RGB and YUV whose pixels share their chroma, in the fixed point that OpenCV and CV-CUDA use.
#pragma once

#include "ops/opencv/rounding.hpp"

namespace headrace::ops::cvcuda {

/// The first four are 4:2:0: one channel, in which the chroma follows the rows of luma. The others are 4:2:2:
/// four bytes for two pixels, as one channel or two.
enum class YuvLayout : std::int32_t { Nv12 = 0, Nv21 = 1, I420 = 2, Yv12 = 3, Uyvy = 4, Yuy2 = 5, Yvyu = 6 };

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
  HR_SHARED bool has_planes() const { return layout == YuvLayout::I420 || layout == YuvLayout::Yv12; }
  HR_SHARED int starts_with_v() const {
    return layout == YuvLayout::Nv21 || layout == YuvLayout::Yv12 || layout == YuvLayout::Yvyu ? 1 : 0;
  }

  /// `most` keeps the sums within an int.
  void check(const Format& in, YuvLayout last, int most) const {
    opencv::require_up_to("cvtcolor", "layout", layout, last);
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
    check(in, YuvLayout::Yvyu, 4 << kFractionBits);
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
    const auto in_row = [&](int i) { return in.channels() == 2 ? byte_at(i / 2, y, i % 2) : byte_at(i, y); };
    const int height = in.size.height / 3 * 2;
    const int luma_place = layout == YuvLayout::Uyvy ? 1 : 0;
    const auto chroma = [&](int which) {
      if (!is_420()) return in_row(x / 2 * 4 + 1 - luma_place + 2 * which);
      if (!has_planes()) return byte_at(x / 2 * 2 + which, height + y / 2);
      const int half_row = y / 2 + which * height / 2;
      return byte_at(half_row % 2 * in.size.width / 2 + x / 2, height + half_row / 2);
    };
    const int luma = greater((is_420() ? byte_at(x, y) : in_row(2 * x + luma_place)) - black, 0);
    const int u = chroma(starts_with_v()) - kNoChroma;
    const int v = chroma(1 - starts_with_v()) - kNoChroma;
    const auto level = [&](const std::int32_t* row) {
      return (row[0] * luma + row[1] * u + row[2] * v + kHalf) >> kFractionBits;
    };
    return {pack_clamped(level(weights), level(weights + 3), level(weights + 6), 255)};
  }
};

/// Gives 4:2:0.
struct ToYuv : YuvOp {
  static constexpr std::string_view name = "to_yuv";
  /// The chroma is the mean of its four pixels', and not that of the first.
  std::int32_t averages = 0;

  void fields(auto&& visit) { YuvOp::fields(visit), visit("averages", averages); }

  Format output(const Format& in) const {
    check(in, YuvLayout::Yv12, 1 << kFractionBits);
    const auto [width, height] = in.size;
    if (in.channels() < 3 || width % 2 != 0 || height % 2 != 0) {
      refuse("cvtcolor: the image is {}x{} {}, but 4:2:0 needs colours and even sides", width, height,
             in.description());
    }
    return in.with(Mode::L).with(Size{width, height / 2 * 3});
  }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const auto [width, height] = in.size;
    int channel = 0;
    if (y >= height) {
      // Find the first of the four pixels that share this sample.
      const int half_row = 2 * (y - height) + (x >= width / 2 ? 1 : 0);
      const int which = has_planes() ? (half_row >= height / 2 ? 1 : 0) : x % 2;
      channel = 1 + (which ^ starts_with_v());
      y = has_planes() ? 2 * half_row - which * height : 2 * (y - height);
      x = has_planes() ? 2 * x - half_row % 2 * width : x - which;
    }
    const std::int32_t* row = weights + std::ptrdiff_t{3} * channel;
    const int pixels = channel != 0 && averages != 0 ? 4 : 1;
    int sum = ((channel == 0 ? black : kNoChroma) << kFractionBits) + kHalf;
    HR_NO_UNROLL
    for (int i = 0; i < pixels; ++i) {
      const std::uint32_t bytes = load(view, x + i % 2, y + i / 2).bytes;
      const int own = row[0] * byte_of(bytes, 0) + row[1] * byte_of(bytes, 1) + row[2] * byte_of(bytes, 2);
      sum += pixels == 1 ? own : own / 4;
    }
    return {clamp_to_byte(sum >> kFractionBits)};
  }
};

}  // namespace headrace::ops::cvcuda
