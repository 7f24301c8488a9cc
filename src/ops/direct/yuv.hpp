// A video frame's conversion between RGB and YUV in one pass, eight bytes to a read. Through the planner it
// would take a read for each byte.
#pragma once

#include "ops/cvcuda/subsampled.hpp"
#include "ops/direct/byte_runs.hpp"

namespace headrace::direct {

/// Gives the bytes of FromYuv or ToYuv. A unit of its work is a run of pixels in each of two rows.
struct YuvConversion {
  /// The pixels of a run.
  static constexpr int kRun = 8;

  /// Both are interleaved bytes. The colours have 3 or 4 channels, and divide into units.
  Plane colours;
  Plane yuv;
  /// Only the fields of YuvOp count for the other direction.
  ops::cvcuda::ToYuv op;
  bool to_yuv;

  HR_SHARED int units() const { return colours.size.width / kRun * (colours.size.height / 2); }

  HR_SHARED void convert(int unit) const {
    const int across = colours.size.width / kRun;
    const int x = unit % across * kRun;
    const int y = unit / across * 2;
    to_yuv ? write_yuv(x, y) : write_colours(x, y);
  }

 private:
  /// A word for each pixel.
  using Run = Bytes<4 * kRun>;

  HR_SHARED static Run read_run(const Plane& image, int x, int y) {
    if (image.view.channels == 4) return image.at<const Run>(x, y);
    const auto read = image.at<const Bytes<3 * kRun>>(x, y);
    Run run;
    HR_UNROLL
    for (int i = 0; i < kRun; ++i) run.words[i] = read.pixel<3>(i);
    return run;
  }

  template <class PixelAt>
  HR_SHARED static void write_run(const Plane& image, int x, int y, PixelAt pixel_at) {
    Run run;
    HR_UNROLL
    for (int i = 0; i < kRun; ++i) run.words[i] = pixel_at(i);
    if (image.view.channels == 4) {
      image.at<Run>(x, y) = run;
      return;
    }
    Bytes<3 * kRun> bytes;
    HR_UNROLL
    for (int i = 0; i < 3 * kRun / 4; ++i) {
      const std::uint32_t* pair = run.words + i + i / 3;
      bytes.words[i] = (pair[0] & 0xFFFFFF) >> (i % 3 * 8) | pair[1] << (24 - i % 3 * 8);
    }
    image.at<Bytes<3 * kRun>>(x, y) = bytes;
  }

  /// A unit's samples of U or V, where those have planes.
  HR_SHARED Bytes<kRun / 2>& chroma_in_plane(int which, int x, int y) const {
    const auto [width, height] = colours.size;
    const int half_row = (y + (which ^ op.starts_with_v()) * height) / 2;
    return yuv.at<Bytes<kRun / 2>>((half_row % 2 * width + x) / 2, height + half_row / 2);
  }

  HR_SHARED Bytes<kRun>& chroma_in_pairs(int x, int y) const {
    return yuv.at<Bytes<kRun>>(x, colours.size.height + y / 2);
  }

  /// Writes a row's run from the luma of each pixel, and the chroma of each pair.
  HR_SHARED void write_shared(int x, int y, Bytes<kRun> luma, Bytes<kRun / 2> u, Bytes<kRun / 2> v) const {
    write_run(colours, x, y, [&](int i) { return op.colour_of(luma[i], u[i / 2], v[i / 2]); });
  }

  /// Every other byte, from byte 0 or 1 on.
  template <int Count>
  HR_SHARED static Bytes<Count / 2> alternate(Bytes<Count> bytes, int first) {
    Bytes<Count / 2> half;
    HR_UNROLL
    for (int i = 0; i < Count / 8; ++i) {
      const std::uint32_t low = bytes.words[2 * i] >> (8 * first);
      const std::uint32_t high = bytes.words[2 * i + 1] >> (8 * first);
      half.words[i] = pack_bytes(byte_of(low, 0), byte_of(low, 2), byte_of(high, 0), byte_of(high, 2));
    }
    return half;
  }

  // Both rows are read before either is written, so that the reads overlap.
  HR_SHARED void write_colours(int x, int y) const {
    const int swapped = op.starts_with_v();
    if (op.is_unshared()) {
      const Run rows[] = {read_run(yuv, x, y), read_run(yuv, x, y + 1)};
      HR_UNROLL
      for (int j = 0; j < 2; ++j) {
        write_run(colours, x, y + j, [&](int i) {
          return op.colour_of(rows[j][4 * i], rows[j][4 * i + 1], rows[j][4 * i + 2]);
        });
      }
    } else if (op.is_420()) {
      const Bytes<kRun> rows[] = {yuv.at<const Bytes<kRun>>(x, y), yuv.at<const Bytes<kRun>>(x, y + 1)};
      const auto u = op.has_planes() ? chroma_in_plane(0, x, y) : alternate(chroma_in_pairs(x, y), swapped);
      const auto v =
          op.has_planes() ? chroma_in_plane(1, x, y) : alternate(chroma_in_pairs(x, y), 1 - swapped);
      HR_UNROLL
      for (int j = 0; j < 2; ++j) write_shared(x, y + j, rows[j], u, v);
    } else {
      const int column = yuv.view.channels == 2 ? x : 2 * x;
      const Bytes<2 * kRun> rows[] = {yuv.at<const Bytes<2 * kRun>>(column, y),
                                      yuv.at<const Bytes<2 * kRun>>(column, y + 1)};
      HR_UNROLL
      for (int j = 0; j < 2; ++j) {
        const Bytes<kRun> pairs = alternate(rows[j], 1 - op.luma_place());
        write_shared(x, y + j, alternate(rows[j], op.luma_place()), alternate(pairs, swapped),
                     alternate(pairs, 1 - swapped));
      }
    }
  }

  HR_SHARED void write_yuv(int x, int y) const {
    const Run rows[] = {read_run(colours, x, y), read_run(colours, x, y + 1)};
    if (op.is_unshared()) {
      HR_UNROLL
      for (int j = 0; j < 2; ++j)
        write_run(yuv, x, y + j, [&](int i) { return op.unshared(rows[j].words[i]); });
      return;
    }
    HR_UNROLL
    for (int j = 0; j < 2; ++j)
      yuv.at<Bytes<kRun>>(x, y + j) =
          Bytes<kRun>::of([&](int i) { return op.sample_of(0, rows[j].words[i]); });
    const auto chroma = [&](int channel) {
      return Bytes<kRun / 2>::of([&](std::ptrdiff_t i) {
        const std::uint32_t* upper = rows[0].words + 2 * i;
        const std::uint32_t* lower = rows[1].words + 2 * i;
        return op.averages != 0 ? op.sample_of(channel, upper[0], upper[1], lower[0], lower[1])
                                : op.sample_of(channel, upper[0]);
      });
    };
    const Bytes<kRun / 2> u = chroma(1);
    const Bytes<kRun / 2> v = chroma(2);
    if (op.has_planes()) {
      chroma_in_plane(0, x, y) = u;
      chroma_in_plane(1, x, y) = v;
    } else {
      chroma_in_pairs(x, y) =
          Bytes<kRun>::of([&](int i) { return i % 2 == op.starts_with_v() ? u[i / 2] : v[i / 2]; });
    }
  }
};

}  // namespace headrace::direct
