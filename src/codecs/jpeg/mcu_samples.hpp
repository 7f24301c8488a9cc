// From pixels to the blocks of samples that an encoder transforms: libjpeg's colour conversion, its
// downsampling, and its padding at the edges.
#pragma once

#include "codecs/encoding.hpp"
#include "codecs/jpeg/huffman.hpp"
#include "core/rect.hpp"

namespace headrace::jpeg {

/// A block's samples, row by row. The spare word keeps a GPU's threads in different banks of shared memory.
struct SampleBlock {
  alignas(4) std::uint8_t samples[kBlockSize + 4];
};

/// How an image is cut into MCUs. Each holds `across` x `down` blocks of luma, and then one of Cb and of Cr.
struct McuGrid {
  static constexpr int kMostBlocks = 6;

  Size size;
  int across = 1;
  int down = 1;
  bool colour = false;

  HR_SHARED static McuGrid of(Size size, int channels, Subsampling subsampling) {
    if (channels == 1) return {size};
    return {size, subsampling == Subsampling::None ? 1 : 2, subsampling == Subsampling::Both ? 2 : 1, true};
  }

  HR_SHARED int luma_blocks() const { return across * down; }
  HR_SHARED int blocks() const { return luma_blocks() + (colour ? 2 : 0); }
  /// An MCU's size in pixels.
  HR_SHARED int width() const { return across * kBlockSide; }
  HR_SHARED int height() const { return down * kBlockSide; }

  /// The MCUs that hold any of these pixels.
  HR_SHARED Rect covering(Rect pixels) const {
    return from_edges(pixels.x / width(), pixels.y / height(), divide_up(right(pixels), width()),
                      divide_up(bottom(pixels), height()));
  }

  /// A block that lies wholly outside the image has no AC coefficients, and repeats the DC of an earlier
  /// block of its MCU. This gives that block, or else `block` itself.
  HR_SHARED int block_with_dc(int mcu_x, int mcu_y, int block) const {
    if (block >= luma_blocks()) return block;
    const int last_x = mcu_x * width() + kBlockSide < size.width ? across - 1 : 0;
    const int row = block >= across ? 1 : 0;
    if (mcu_y * height() + row * kBlockSide >= size.height) return last_x;
    return row * across + lesser(block - row * across, last_x);
  }
};

/// A cell is the pixels that share a sample of chroma. An MCU has kBlockSize of them.
struct Cell {
  int mcu_x, mcu_y;
  int index;

  HR_SHARED int column() const { return index % kBlockSide; }
  HR_SHARED int row() const { return index / kBlockSide; }
};

/// The luma of the pixel (x, y) of an MCU.
template <class Block>
HR_SHARED auto& luma_at(Block* blocks, int across, int x, int y) {
  return blocks[y / kBlockSide * across + x / kBlockSide]
      .samples[y % kBlockSide * kBlockSide + x % kBlockSide];
}

struct Ycc {
  int luma, cb, cr;
};

HR_SHARED Ycc rgb_to_ycc(std::uint32_t pixel) {
  constexpr int kCentre = (128 << 16) + 32767;
  const int red = byte_of(pixel, 0);
  const int green = byte_of(pixel, 1);
  const int blue = byte_of(pixel, 2);
  return {(19595 * red + 38470 * green + 7471 * blue + 32768) >> 16,
          (kCentre - 11059 * red - 21709 * green + 32768 * blue) >> 16,
          (kCentre + 32768 * red - 27439 * green - 5329 * blue) >> 16};
}

template <int Across, int Down>
HR_SHARED void read_colour_cell(const View& view, Size size, Cell cell, SampleBlock* blocks) {
  const int left = (cell.mcu_x * kBlockSide + cell.column()) * Across;
  const int top = (cell.mcu_y * kBlockSide + cell.row()) * Down;
  // Past the right edge, libjpeg repeats pixels. Past the bottom, it repeats each component's samples.
  const int read_top = lesser(top, (size.height - 1) / Down * Down);
  Ycc pixels[Down][Across];
  int cb = 0;
  int cr = 0;
  HR_UNROLL
  for (int i = 0; i < Across * Down; ++i) {
    const int x = lesser(left + i % Across, size.width - 1);
    const int y = lesser(read_top + i / Across, size.height - 1);
    const Ycc pixel = pixels[i / Across][i % Across] = rgb_to_ycc(load(view, x, y).bytes);
    cb += pixel.cb;
    cr += pixel.cr;
  }
  HR_UNROLL
  for (int i = 0; i < Across * Down; ++i) {
    const int luma =
        top == read_top ? pixels[i / Across][i % Across].luma : pixels[Down - 1][i % Across].luma;
    luma_at(blocks, Across, cell.column() * Across + i % Across, cell.row() * Down + i / Across) =
        static_cast<std::uint8_t>(luma);
  }
  // Ties go down and up in turn.
  constexpr int kShift = Across + Down - 2;
  const int bias = Across == 1 ? 0 : Down - 1 + cell.index % 2;
  blocks[Across * Down].samples[cell.index] = static_cast<std::uint8_t>((cb + bias) >> kShift);
  blocks[Across * Down + 1].samples[cell.index] = static_cast<std::uint8_t>((cr + bias) >> kShift);
}

/// Writes a cell's samples to the blocks of its MCU. It reads only pixels of that MCU.
HR_SHARED void read_cell(View view, const McuGrid& grid, Cell cell, SampleBlock* blocks) {
  // Setting the fields whose values are known removes the branches on them.
  view.dtype = DType::UInt8;
  if (!grid.colour) {
    view.channels = 1;
    const int x = lesser(cell.mcu_x * kBlockSide + cell.column(), grid.size.width - 1);
    const int y = lesser(cell.mcu_y * kBlockSide + cell.row(), grid.size.height - 1);
    blocks->samples[cell.index] = static_cast<std::uint8_t>(load(view, x, y).bytes);
    return;
  }
  view.channels = 3;
  if (grid.down == 2) return read_colour_cell<2, 2>(view, grid.size, cell, blocks);
  if (grid.across == 2) return read_colour_cell<2, 1>(view, grid.size, cell, blocks);
  read_colour_cell<1, 1>(view, grid.size, cell, blocks);
}

}  // namespace headrace::jpeg
