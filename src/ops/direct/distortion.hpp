// The JPEG distortion from one image in memory to another, a block's row to a read.
#pragma once

#include "ops/direct/byte_runs.hpp"
#include "ops/jpeg/distortion.hpp"

namespace headrace::direct {

/// Gives the bytes of JpegDistortion: `read` each block of an MCU's luma, make all its blocks' round trips,
/// and `write` each block of luma.
struct Distortion {
  using Op = ops::JpegDistortion;
  static constexpr int kSide = jpeg::kBlockSide;

  /// Both are RGB or grey in aligned rows, whose width is a multiple of kSide.
  Plane from;
  Plane to;
  int quality;

  HR_SHARED jpeg::McuGrid grid() const {
    return jpeg::McuGrid::of(from.size, from.view.channels, Subsampling::Both);
  }

  /// Sets a block of luma, and its quarter of the chroma, among the `blocks` of an MCU.
  HR_SHARED void read(int mcu_x, int mcu_y, int block, jpeg::SampleBlock* blocks) const {
    if (from.view.channels == 3)
      return read_colours(2 * mcu_x + block % 2, 2 * mcu_y + block / 2, block, blocks);
    Bytes<kSide> rows[kSide];
    read_rows(mcu_x * kSide, mcu_y * kSide, rows);
    HR_UNROLL
    for (int i = 0; i < 2 * kSide; ++i) words_of(*blocks)[i] = rows[i / 2].words[i % 2];
  }

  HR_SHARED void write(int mcu_x, int mcu_y, int block, jpeg::SampleBlock* blocks) const {
    if (from.view.channels == 3)
      return write_colours(2 * mcu_x + block % 2, 2 * mcu_y + block / 2, block, blocks);
    const std::uint32_t* words = words_of(*blocks);
    HR_UNROLL
    for (int j = 0; j < kSide; ++j, words += 2) {
      if (const int y = mcu_y * kSide + j; y < to.size.height)
        to.at<Bytes<kSide>>(mcu_x * kSide, y) = {{words[0], words[1]}};
    }
  }

 private:
  using Colours = Bytes<3 * kSide>;

  HR_SHARED static std::uint32_t* words_of(jpeg::SampleBlock& block) {
    return reinterpret_cast<std::uint32_t*>(block.samples);
  }

  /// The four samples of chroma that go with row `j` of a block of luma.
  HR_SHARED static std::uint32_t& chroma_of(jpeg::SampleBlock& chroma, int block, int j) {
    return words_of(chroma)[block / 2 * kSide + j / 2 * 2 + block % 2];
  }

  /// The reads come before all else, so that they overlap.
  template <class Row>
  HR_SHARED void read_rows(int x, int top, Row (&rows)[kSide]) const {
    HR_UNROLL
    for (int j = 0; j < kSide; ++j) rows[j] = from.at<const Row>(x, lesser(top + j, from.size.height - 1));
  }

  HR_SHARED void read_colours(int column, int row, int block, jpeg::SampleBlock* blocks) const {
    Colours rows[kSide];
    read_rows(lesser(column * kSide, from.size.width - kSide), row * kSide, rows);
    if (column * kSide >= from.size.width) {
      HR_UNROLL
      for (Colours& one : rows)
        one = Colours::of([last = one](int i) { return last[3 * (kSide - 1) + i % 3]; });
    }
    HR_UNROLL
    for (int j = 0; j < kSide; j += 2) {
      Op::CellSamples cells[4];
      HR_UNROLL
      for (int k = 0; k < 4; ++k) {
        cells[k] = Op::CellSamples::of([&](int i, int c) {
          const int byte = 3 * (2 * k + i % 2) + c;
          return ops::opencv::byte_as_float(rows[j + i / 2].words[byte / 4], byte % 4);
        });
      }
      const auto luma =
          Bytes<2 * kSide>::of([&](int i) { return cells[i % kSide / 2].luma[i / kSide * 2 + i % 2]; });
      HR_UNROLL
      for (int i = 0; i < 4; ++i) words_of(blocks[block])[2 * j + i] = luma.words[i];
      chroma_of(blocks[4], block, j) = pack_clamped(cells[0].cb, cells[1].cb, cells[2].cb, cells[3].cb);
      chroma_of(blocks[5], block, j) = pack_clamped(cells[0].cr, cells[1].cr, cells[2].cr, cells[3].cr);
    }
  }

  HR_SHARED void write_colours(int column, int row, int block, jpeg::SampleBlock* blocks) const {
    using ops::opencv::byte_as_float;
    if (column * kSide >= to.size.width) return;
    const std::uint32_t* luma = words_of(blocks[block]);
    HR_UNROLL
    for (int j = 0; j < kSide; ++j, luma += 2) {
      if (row * kSide + j >= to.size.height) return;
      const std::uint32_t cb = chroma_of(blocks[4], block, j);
      const std::uint32_t cr = chroma_of(blocks[5], block, j);
      to.at<Colours>(column * kSide, row * kSide + j) = Colours::of([&](int byte) {
        const int i = byte / 3;
        return Op::channel_of(byte % 3, byte_as_float(luma[i / 4], i % 4), byte_as_float(cb, i / 2, 128),
                              byte_as_float(cr, i / 2, 128));
      });
    }
  }
};

}  // namespace headrace::direct
