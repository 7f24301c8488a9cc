// The pixels that libjpeg decodes from a JPEG that it has encoded. Huffman coding loses nothing, so it is
// left out. A grey image needs only JpegBlocks, and a colour image then JpegColour.
#pragma once

#include "codecs/jpeg/colour.hpp"
#include "codecs/jpeg/fdct.hpp"
#include "codecs/jpeg/idct.hpp"
#include "ops/kinds.hpp"

namespace headrace::ops {

inline Format require_jpeg_pixels(const Format& in, Subsampling subsampling, bool takes_grey) {
  if (subsampling < Subsampling::None || subsampling > Subsampling::Both)
    refuse("jpeg: the subsampling is {}, but must be 0 to 2", static_cast<int>(subsampling));
  const bool is_grey = in.channels() == 1 && (in.mode == Mode::L || in.mode == Mode::None);
  if (in.dtype != DType::UInt8 || !(in.channels() == 3 || (is_grey && takes_grey)))
    refuse("jpeg: the image is {}, but must be uint8 RGB{}", in.description(), takes_grey ? " or L" : "");
  return in;
}

/// Gives each pixel the Y, Cb and Cr that a decoder has before it upsamples. The pixels of a cell get the
/// same chroma.
struct JpegBlocks : BlockOp {
  static constexpr std::string_view name = "jpeg_blocks";
  std::int32_t quality = 75;
  Subsampling subsampling = Subsampling::Both;

  void fields(auto&& visit) { visit("quality", quality), visit("subsampling", subsampling); }

  Format output(const Format& in) const {
    if (quality < 1 || quality > 100) refuse("jpeg: the quality is {}, but must be 1 to 100", quality);
    if (std::max(in.size.width, in.size.height) > kLongestJpegSide)
      refuse("jpeg: the image is {}x{}, but a side is at most {}", in.size.width, in.size.height,
             kLongestJpegSide);
    return require_jpeg_pixels(in, subsampling, /*takes_grey=*/true);
  }

  HR_SHARED jpeg::McuGrid grid(const Format& in) const {
    return jpeg::McuGrid::of(in.size, in.channels(), subsampling);
  }

  Rect needs(Rect wanted, const Format& in) const {
    const jpeg::McuGrid mcu = grid(in);
    const auto [x, y, width, height] = mcu.covering(wanted);
    return intersection({x * mcu.width(), y * mcu.height(), width * mcu.width(), height * mcu.height()},
                        whole(in.size));
  }

  // JpegDistortion has its own of the next four.
  using Quantiser = jpeg::Quantiser;

  HR_SHARED static void read_cell(const View& view, const jpeg::McuGrid& grid, jpeg::Cell cell,
                                  jpeg::SampleBlock* blocks) {
    jpeg::read_cell(view, grid, cell, blocks);
  }

  HR_SHARED static std::uint32_t finished(const jpeg::McuGrid& /*grid*/, std::uint32_t ycc) { return ycc; }

  HR_SHARED static void round_trip(jpeg::SampleBlock& samples, const jpeg::Quantiser* quantisers) {
    int block[jpeg::kBlockSize];
    jpeg::forward_dct(samples, quantisers, block);
    HR_UNROLL
    for (int i = 0; i < jpeg::kBlockSize; ++i) block[i] *= quantisers[i].step;
    // Coefficients that come from samples never overflow.
    auto* words = reinterpret_cast<std::uint32_t*>(samples.samples);
    jpeg::inverse_dct(block, [&](std::ptrdiff_t row, std::uint32_t left, std::uint32_t right) {
      words[2 * row] = left;
      words[2 * row + 1] = right;
    });
  }

  /// Calls `put(x, y, bytes)` for each pixel of a cell, also for those outside the image.
  template <class Put>
  HR_SHARED static void for_each_pixel(const jpeg::McuGrid& grid, jpeg::Cell cell,
                                       const jpeg::SampleBlock* blocks, Put put) {
    const jpeg::SampleBlock* cb = blocks + grid.luma_blocks();
    const std::uint32_t chroma =
        grid.colour ? pack_bytes(0, cb[0].samples[cell.index], cb[1].samples[cell.index]) : 0;
    for (int y = cell.row() * grid.down; y < (cell.row() + 1) * grid.down; ++y) {
      for (int x = cell.column() * grid.across; x < (cell.column() + 1) * grid.across; ++x)
        put(cell.mcu_x * grid.width() + x, cell.mcu_y * grid.height() + y,
            chroma | jpeg::luma_at(blocks, grid.across, x, y));
    }
  }

  /// Makes a region on the host, a row of MCUs at a time, and calls `put_row(y, words)`.
  using PutRow = std::function<void(int, std::span<const std::uint32_t>)>;
  void make_rows(const View& input, const Format& in, Rect region, const PutRow& put_row) const;
};

/// Upsamples the chroma that JpegBlocks gives, and converts to RGB.
struct JpegColour : FilterOp {
  static constexpr std::string_view name = "jpeg_colour";
  Subsampling subsampling = Subsampling::Both;

  void fields(auto&& visit) { visit("subsampling", subsampling); }
  Format output(const Format& in) const { return require_jpeg_pixels(in, subsampling, /*takes_grey=*/false); }
  static Rect needs(Rect wanted, const Format& in) { return around(wanted, 1, 1, in); }

  HR_SHARED Pixel sample(const View& view, const Format& in, int x, int y) const {
    const std::uint32_t own = load(view, x, y).bytes;
    int chroma[] = {byte_of(own, 1), byte_of(own, 2)};
    // libjpeg does not interpolate chroma that is at most two samples wide.
    if (subsampling != Subsampling::None && in.size.width > 4) {
      // The neighbour on the side of a cell's edge holds the second nearest sample.
      const bool tall = subsampling == Subsampling::Both;
      const bool odd = x % 2 != 0;
      const int far_x = clamped(odd ? x + 1 : x - 1, 0, in.size.width - 1);
      const int far_y = tall ? clamped(y % 2 != 0 ? y + 1 : y - 1, 0, in.size.height - 1) : y;
      const std::uint32_t above = load(view, x, far_y).bytes;
      const std::uint32_t beside = load(view, far_x, y).bytes;
      const std::uint32_t corner = load(view, far_x, far_y).bytes;
      HR_UNROLL
      for (int c = 1; c <= 2; ++c) {
        const int near = 3 * byte_of(own, c) + byte_of(above, c);
        const int far = 3 * byte_of(beside, c) + byte_of(corner, c);
        chroma[c - 1] =
            tall ? jpeg::interpolate<true>(near, far, odd) : jpeg::interpolate<false>(near, far, odd);
      }
    }
    return {jpeg::ycc_to_rgb(byte_of(own, 0), chroma[0], chroma[1])};
  }
};

}  // namespace headrace::ops
