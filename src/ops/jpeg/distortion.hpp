// CV-CUDA's imitation of a 4:2:0 JPEG's losses, which is in floats where libjpeg uses integers.
//
// One coefficient that rounds the other way changes its block by several levels. So the order of the sums,
// and which of them are fused, are part of the result.
#pragma once

#include "ops/jpeg/compression.hpp"
#include "ops/opencv/rounding.hpp"

namespace headrace::ops {

/// Gives RGB or grey. The pixels of a cell share their chroma, so no second step follows.
struct JpegDistortion : JpegBlocks {
  static constexpr std::string_view name = "jpeg_distortion";

  struct Quantiser {
    float step;
    float reciprocal;

    HR_SHARED static Quantiser at(int position, bool chroma, int quality) {
      constexpr int kUnscaled = 50;
      const auto q = static_cast<float>(quality);
      const float scale = quality < kUnscaled ? kUnscaled / q : 2 - 2 * q / 100;
      const auto base = static_cast<float>(jpeg::Quantiser::at(position, chroma, kUnscaled).step);
      const float step = clamped(roundf(scale * base), 1.0F, 255.0F);
      return {step, 1 / step};
    }
  };

  void fields(auto&& visit) { visit("quality", quality); }

  /// The sum of weights times values, which are given in pairs. Each product is fused with the later ones'
  /// sum.
  HR_SHARED static float dot(float last) { return last; }
  HR_SHARED static float dot(float weight, float value) { return weight * value; }
  template <class... Rest>
  HR_SHARED static float dot(float weight, float value, float next, Rest... rest) {
    return fmaf(weight, value, dot(next, rest...));
  }

  /// The samples of a cell, before they are clamped. The chroma is that of its mean colour.
  struct CellSamples {
    int luma[4];
    int cb, cr;

    /// `level(i, c)` is channel `c` of pixel `i`, in reading order.
    template <class Level>
    HR_SHARED static CellSamples of(Level level) {
      CellSamples cell;
      float sums[3];
      HR_UNROLL
      for (int i = 0; i < 4; ++i) {
        const float rgb[] = {level(i, 0), level(i, 1), level(i, 2)};
        cell.luma[i] = opencv::nearest(dot(0.299F, rgb[0], 0.587F, rgb[1], 0.114F, rgb[2]));
        HR_UNROLL
        for (int c = 0; c < 3; ++c) sums[c] = i == 0 ? rgb[c] : sums[c] + rgb[c];
      }
      constexpr float kNoFraction = 0x1p23F;
      const auto mean = [&](int c) { return (sums[c] / 4 + kNoFraction) - kNoFraction; };
      cell.cb = opencv::nearest(dot(-0.16873589F, mean(0), -0.33126411F, mean(1), 0.5F, mean(2), 128.0F));
      cell.cr = opencv::nearest(dot(0.5F, mean(0), -0.41868759F, mean(1), -0.08131241F, mean(2), 128.0F));
      return cell;
    }
  };

  /// Pixels past the edges repeat the last.
  HR_SHARED static void read_cell(const View& view, const jpeg::McuGrid& grid, jpeg::Cell cell,
                                  jpeg::SampleBlock* blocks) {
    if (!grid.colour) return jpeg::read_cell(view, grid, cell, blocks);
    const auto x = [&](int i) { return 2 * cell.column() + i % 2; };
    const auto y = [&](int i) { return 2 * cell.row() + i / 2; };
    std::uint32_t pixels[4];
    HR_UNROLL
    for (int i = 0; i < 4; ++i) {
      pixels[i] = load(view, lesser(cell.mcu_x * grid.width() + x(i), grid.size.width - 1),
                       lesser(cell.mcu_y * grid.height() + y(i), grid.size.height - 1))
                      .bytes;
    }
    const auto samples = CellSamples::of([&](int i, int c) { return opencv::byte_as_float(pixels[i], c); });
    const auto byte = [](int sample) { return static_cast<std::uint8_t>(clamp_to_byte(sample)); };
    HR_UNROLL
    for (int i = 0; i < 4; ++i) jpeg::luma_at(blocks, 2, x(i), y(i)) = byte(samples.luma[i]);
    blocks[4].samples[cell.index] = byte(samples.cb);
    blocks[5].samples[cell.index] = byte(samples.cr);
  }

  /// sqrt(2) cos(k pi / 16), and 1 / sqrt(8).
  static constexpr float kCos1 = 1.387039845322148F, kCos2 = 1.306562964876377F, kCos3 = 1.175875602419359F;
  static constexpr float kCos5 = 0.785694958387102F, kCos6 = 0.541196100146197F, kCos7 = 0.275899379282943F;
  static constexpr float kNorm = 0.3535533905932737F;

  template <int Step>
  HR_SHARED static void forward_pass(float* values) {
    const auto x = [&](int i) { return values[i * Step]; };
    const float sums[] = {x(0) + x(7), x(1) + x(6), x(2) + x(5), x(3) + x(4)};
    const float odd[] = {x(0) - x(7), x(1) - x(6), x(2) - x(5), x(3) - x(4)};
    const float outer = sums[0] - sums[3];
    const float inner = sums[1] - sums[2];
    const float results[] = {(sums[0] + sums[3]) + (sums[1] + sums[2]),
                             dot(kCos1, odd[0], kCos3, odd[1], kCos5, odd[2], kCos7, odd[3]),
                             dot(kCos2, outer, kCos6, inner),
                             dot(kCos3, odd[0], -kCos7, odd[1], -kCos1, odd[2], -kCos5, odd[3]),
                             (sums[0] + sums[3]) - (sums[1] + sums[2]),
                             dot(kCos5, odd[0], -kCos1, odd[1], kCos7, odd[2], kCos3, odd[3]),
                             dot(kCos6, outer, -kCos2, inner),
                             dot(kCos7, odd[0], -kCos5, odd[1], kCos3, odd[2], -kCos1, odd[3])};
    HR_UNROLL
    for (int k = 0; k < jpeg::kBlockSide; ++k) values[k * Step] = kNorm * results[k];
  }

  template <int Step>
  HR_SHARED static void inverse_pass(float* values) {
    const auto x = [&](int i) { return values[i * Step]; };
    const float outer = dot(kCos2, x(2), kCos6, x(6));
    const float inner = dot(kCos6, x(2), -kCos2, x(6));
    const float even[] = {x(0) + x(4) + outer, x(0) - x(4) + inner, x(0) - x(4) - inner, x(0) + x(4) - outer};
    const float odd[] = {dot(kCos7, x(7), kCos1, x(1), kCos3, x(3), kCos5, x(5)),
                         dot(kCos3, x(1), -kCos5, x(7), -kCos7, x(3), -kCos1, x(5)),
                         dot(kCos5, x(1), kCos3, x(7), -kCos1, x(3), kCos7, x(5)),
                         dot(-kCos1, x(7), kCos7, x(1), -kCos5, x(3), kCos3, x(5))};
    HR_UNROLL
    for (int k = 0; k < 4; ++k) {
      values[k * Step] = kNorm * (even[k] + odd[k]);
      values[(7 - k) * Step] = kNorm * (even[k] - odd[k]);
    }
  }

  HR_SHARED static void round_trip(jpeg::SampleBlock& samples, const Quantiser* quantisers) {
    using jpeg::kBlockSide, jpeg::kBlockSize;
    auto* words = reinterpret_cast<std::uint32_t*>(samples.samples);
    float block[kBlockSize];
    HR_UNROLL
    for (int i = 0; i < kBlockSize; ++i) block[i] = opencv::byte_as_float(words[i / 4], i % 4, 128);
    HR_UNROLL
    for (int y = 0; y < kBlockSize; y += kBlockSide) forward_pass<1>(block + y);
    HR_UNROLL
    for (int x = 0; x < kBlockSide; ++x) forward_pass<kBlockSide>(block + x);
    HR_UNROLL
    for (int i = 0; i < kBlockSize; ++i)
      block[i] = quantisers[i].step * roundf(block[i] * quantisers[i].reciprocal);
    HR_UNROLL
    for (int x = 0; x < kBlockSide; ++x) inverse_pass<kBlockSide>(block + x);
    HR_UNROLL
    for (int y = 0; y < kBlockSize; y += kBlockSide) inverse_pass<1>(block + y);
    const auto level = [&](int i) { return opencv::nearest(block[i] + 128); };
    HR_UNROLL
    for (int i = 0; i < kBlockSize; i += 4)
      words[i / 4] = pack_clamped(level(i), level(i + 1), level(i + 2), level(i + 3));
  }

  /// Red, green or blue, before it is clamped. The chroma is centred on 0.
  HR_SHARED static int channel_of(int c, float luma, float cb, float cr) {
    return opencv::nearest(c == 0   ? dot(1.402F, cr, luma)
                           : c == 1 ? dot(-0.714136285F, cr, -0.344136285F, cb, luma)
                                    : dot(1.772F, cb, luma));
  }

  HR_SHARED static std::uint32_t finished(const jpeg::McuGrid& grid, std::uint32_t ycc) {
    if (!grid.colour) return ycc;
    using opencv::byte_as_float;
    const auto channel = [&](int c) {
      return channel_of(c, byte_as_float(ycc, 0), byte_as_float(ycc, 1, 128), byte_as_float(ycc, 2, 128));
    };
    return pack_clamped(channel(0), channel(1), channel(2), 0);
  }

  void make_rows(const View& input, const Format& in, Rect region, const PutRow& put_row) const;
};

}  // namespace headrace::ops
