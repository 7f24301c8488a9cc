// Reading an image between its pixels, as Pillow does. Warps choose where.
#pragma once

#include "ops/kinds.hpp"

namespace headrace {

/// A place in an image, where pixel centres are at .5.
struct Position {
  double x;
  double y;
};

/// How far from a position a filter finds the pixels that it reads. Refuses those that warps do not have.
inline double warp_margin(std::string_view operation, Resampling filter) {
  switch (filter) {
    case Resampling::Nearest: return 0;
    case Resampling::Bilinear: return 0.5;
    case Resampling::Bicubic: return 1.5;
    default:
      refuse("{}: the filter is {}, but must be NEAREST (0), BILINEAR (2) or BICUBIC (3)", operation,
             static_cast<int>(filter));
  }
}

/// Refuses a filter that a warp does not have for this image.
inline void check_warp_filter(std::string_view operation, Resampling filter, const Format& in) {
  warp_margin(operation, filter);
  if (in.wide && filter != Resampling::Nearest)
    refuse("{}: the image is {}, so the filter must be NEAREST (0)", operation, in.description());
}

// Differences are taken in the values' own type, which shows in float images.
template <class T>
HR_SHARED double between(const T (&v)[2], double t) {
  return v[0] + (v[1] - v[0]) * t;
}

/// The cubic with a = -1, between v[1] and v[2].
template <class T>
HR_SHARED double between(const T (&v)[4], double t) {
  const auto slope = v[2] - v[0];
  const auto square = 2 * (v[0] - v[1]) + v[2] - v[3];
  const auto cube = v[1] - v[0] - v[2] + v[3];
  return v[1] + t * (slope + t * (square + t * cube));
}

/// Interpolates `Count` pixels along each row, then the rows, around a position inside the image. The edges
/// are repeated, and bytes are truncated.
template <int Count>
HR_SHARED Pixel interpolate(const View& view, const Format& in, Position at) {
  const int left = at.x < 0.5 ? -1 : static_cast<int>(at.x - 0.5);
  const int top = at.y < 0.5 ? -1 : static_cast<int>(at.y - 0.5);
  const int first_x = left + 1 - Count / 2;
  const int first_y = top + 1 - Count / 2;
  Pixel result;
  HR_NO_UNROLL
  for (int c = 0; c < view.channels; ++c) {
    const auto channel = static_cast<Address>(c * view.step_channel);
    const auto value = [&](auto zero) {
      double rows[Count];
      HR_UNROLL
      for (int j = 0; j < Count; ++j) {
        const int y = clamped(first_y + j, 0, in.size.height - 1);
        decltype(zero) row[Count];
        HR_UNROLL
        for (int i = 0; i < Count; ++i)
          row[i] = *pointer_to<const decltype(zero)>(view.at(clamped(first_x + i, 0, in.size.width - 1), y) +
                                                     channel);
        rows[j] = between(row, at.x - 0.5 - left);
      }
      return between(rows, at.y - 0.5 - top);
    };
    if (in.is_float()) {
      const float rounded = rounded_to(in.dtype, static_cast<float>(value(0.0F)));
      HR_UNROLL
      for (int k = 0; k < kMaxChannels; ++k) result.floats[k] = k == c ? rounded : result.floats[k];
    } else {
      result.bytes |= clamp_to_byte(static_cast<int>(value(std::uint8_t{}))) << (8 * c);
    }
  }
  return result;
}

/// Pillow's rule: a position outside the image gets the fill, never a blend with it.
HR_SHARED Pixel sample_like_pillow(const View& view, const Format& in, Position at, Resampling filter,
                                   const float (&fill)[kMaxChannels]) {
  if (!(at.x >= 0 && at.x < in.size.width && at.y >= 0 && at.y < in.size.height)) return pixel_of(fill, in);
  if (filter == Resampling::Bilinear) return interpolate<2>(view, in, at);
  if (filter == Resampling::Bicubic) return interpolate<4>(view, in, at);
  return load(view, static_cast<int>(at.x), static_cast<int>(at.y));
}

}  // namespace headrace
