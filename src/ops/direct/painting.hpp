// Rectangles that are painted onto images of 3 or 4 bytes a pixel, in place: frames, fills and blurs.
#pragma once

#include "ops/direct/plane.hpp"

namespace headrace::direct {

/// RGBA `top` over `below`. As in CV-CUDA, what shows through is counted in 256ths, and the result truncated.
HR_SHARED std::uint32_t over(std::uint32_t top, std::uint32_t below) {
  const int cover = byte_of(top, 3);
  if (cover == 255 || byte_of(below, 3) == 0) return top;
  const int through = byte_of(below, 3) * (255 - cover);
  const int alpha = (through >> 8) + cover;
  const auto level = [&](int c) {
    return ((byte_of(below, c) * through >> 8) + byte_of(top, c) * cover) / alpha;
  };
  return pack_clamped(level(0), level(1), level(2), alpha);
}

/// A blur is a small copy of its rectangle, which is filtered and stretched back.
constexpr int kThumbnailSide = 32;
constexpr int kThumbnailPixels = kThumbnailSide * kThumbnailSide;
using Thumbnail = std::uint32_t[kThumbnailSide][kThumbnailSide];

struct Layer {
  /// What it covers, except for the hole. It lies in the image.
  Rect rect;
  Rect hole = {};
  /// RGBA, whose alpha is not 0.
  std::uint32_t colour = 0;
  /// For a blur, the index of its thumbnail, and the mean's reach there on either side.
  int thumbnail = -1;
  int reach = 0;
  int canvas = 0;

  HR_SHARED bool touches(Rect part) const {
    const Rect common = intersection(rect, part);
    return !is_empty(common) && area(intersection(common, hole)) != area(common);
  }

  /// Lays its own pixel (x, y), if it has one, over those of the earlier layers.
  HR_SHARED void add_to(std::uint32_t& overlay, int x, int y, const Thumbnail* thumbnails) const {
    if (!contains(rect, x, y) || contains(hole, x, y)) return;
    const auto place = [](int offset, int length) {
      return static_cast<std::uint64_t>(offset) * kThumbnailSide / static_cast<std::uint32_t>(length);
    };
    overlay = thumbnail < 0
                  ? over(colour, overlay)
                  : thumbnails[thumbnail][place(y - rect.y, rect.height)][place(x - rect.x, rect.width)];
  }
};

struct Canvas {
  Plane image;
  /// The bytes are int8, which only blurs may be painted on.
  bool is_signed;
  int first_layer;
  int layer_count;

  HR_SHARED std::uint8_t& byte_at(int x, int y, int c) const {
    return *pointer_to<std::uint8_t>(image.view.at(x, y) + static_cast<Address>(c * image.view.step_channel));
  }

  /// Lays the sum of the layers over a pixel. An opaque pixel stays opaque.
  HR_SHARED void paint(int x, int y, std::uint32_t overlay) const {
    if (overlay == 0) return;
    const bool has_alpha = image.view.channels == 4;
    const std::uint32_t alpha = has_alpha ? byte_at(x, y, 3) : 255;
    const std::uint32_t mixed =
        over(overlay, pack_bytes(byte_at(x, y, 0), byte_at(x, y, 1), byte_at(x, y, 2), alpha));
    HR_UNROLL
    for (int c = 0; c < 3; ++c) byte_at(x, y, c) = static_cast<std::uint8_t>(byte_of(mixed, c));
    if (has_alpha)
      byte_at(x, y, 3) = static_cast<std::uint8_t>(is_signed ? 127 : alpha == 255 ? 255 : byte_of(mixed, 3));
  }

  /// The pixel that place (i, j) of a blur's small copy takes. The last may lie just past its rectangle.
  HR_SHARED std::uint32_t sample(const Layer& blur, int i, int j) const {
    const auto offset = [](std::int64_t index, int length) {
      return static_cast<int>((index * length + kThumbnailSide / 2) / kThumbnailSide);
    };
    const int x = blur.rect.x + offset(i, blur.rect.width);
    const int y = blur.rect.y + offset(j, blur.rect.height);
    return pack_bytes(byte_at(x, y, 0), byte_at(x, y, 1), byte_at(x, y, 2));
  }

  /// The sums over the part of a line of a small copy that a blur reaches from `centre`.
  struct Sums {
    int colours[3];
    int count;
  };

  template <class SumsAt>
  HR_SHARED static Sums summed(const Layer& blur, int centre, SumsAt sums_at) {
    Sums total{};
    for (int i = greater(centre - blur.reach, 0); i <= lesser(centre + blur.reach, kThumbnailSide - 1); ++i) {
      const Sums one = sums_at(i);
      HR_UNROLL
      for (int c = 0; c < 3; ++c) total.colours[c] += one.colours[c];
      total.count += one.count;
    }
    return total;
  }

  HR_SHARED Sums along_row(const Layer& blur, const Thumbnail& samples, int i, int j) const {
    return summed(blur, i, [&](int column) {
      const auto level = [&](int c) {
        const int byte = byte_of(samples[j][column], c);
        return is_signed && byte > 127 ? byte - 256 : byte;
      };
      return Sums{{level(0), level(1), level(2)}, 1};
    });
  }

  using RowSums = Sums[kThumbnailSide][kThumbnailSide];

  /// Pixel (i, j) of a blur's thumbnail.
  HR_SHARED static std::uint32_t blurred(const Layer& blur, const RowSums& rows, int i, int j) {
    const Sums total = summed(blur, j, [&](int row) { return rows[row][i]; });
    const auto mean = [&](int c) { return static_cast<std::uint32_t>(total.colours[c] / total.count) & 255; };
    return pack_bytes(mean(0), mean(1), mean(2), 255);
  }
};

}  // namespace headrace::direct
