// The few kinds of operation. An operation is a plain struct that derives from one of them, with:
//
//   name                     what messages and Python's `record` call it; no two are alike
//   fields(visit)            its arguments: the keywords of `record`, in the order in which they are stored
//   output(in)               the result's Format; it refuses bad arguments
//   needs(wanted, in)        the part of the input from which `wanted` is made
//   matrix(in)               how it moves coordinates
//
// and the one function that its kind asks for. That function is the arithmetic of both back ends.
// It is given no wide integers (see Format) unless it says `takes_uint16 = true`, and no
// carried types (see Reinterpret) unless it says `takes_carried = true`.
#pragma once

#include "core/errors.hpp"
#include "core/rect.hpp"
#include "core/view.hpp"
#include "ops/channels.hpp"

namespace headrace {

constexpr Matrix kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1};

/// Sends a pixel's indices to (xx x + xy y + x0, yx x + yy y + y0): a shift, flips and quarter turns.
struct IndexMap {
  int xx = 1, xy = 0, x0 = 0;
  int yx = 0, yy = 1, y0 = 0;

  friend bool operator==(const IndexMap&, const IndexMap&) = default;

  IndexMap inverse() const { return {xx, yx, -(xx * x0 + yx * y0), xy, yy, -(xy * x0 + yy * y0)}; }

  Rect apply(Rect rect) const {
    if (is_empty(rect)) return {};
    const auto pixel = [this](int x, int y) {
      return Rect{xx * x + xy * y + x0, yx * x + yy * y + y0, 1, 1};
    };
    return bounding(pixel(rect.x, rect.y), pixel(right(rect) - 1, bottom(rect) - 1));
  }

  /// The view whose pixel p is pixel map(p) of `view`.
  View through(View view) const {
    const View old = view;
    view.origin = old.at(x0, y0);
    view.step_x = xx * old.step_x + yx * old.step_y;
    view.step_y = xy * old.step_x + yy * old.step_y;
    return view;
  }

  /// The same map on coordinates, where pixel centres are at .5.
  Matrix matrix() const {
    const auto d = [](int value) { return static_cast<double>(value); };
    return {d(xx), d(xy), x0 + (1 - xx - xy) / 2.0, d(yx), d(yy), y0 + (1 - yx - yy) / 2.0, 0, 0, 1};
  }
};

/// Picks pixels and changes none, so it costs nothing. `IndexMap map(in)` gives each output pixel's input
/// pixel. Its needs() and matrix() follow from that.
struct ViewOp {
  static constexpr bool takes_uint16 = true;
  static constexpr bool takes_carried = true;
};

/// Where a point step is applied.
struct Site {
  const Format& in;
  /// The second input of a binary operation.
  const View& other;
  int x;
  int y;
};

/// Changes each pixel by itself: `HR_SHARED void apply(Pixel&, const Format& in)`, or, if it is positional
/// or binary, `apply(Pixel&, const Site&)`.
struct PointOp {
  /// Each channel's result depends on that channel alone, and a batch usually shares the arguments.
  /// The planner turns a run of such steps on bytes into a table.
  static constexpr bool tabulated = false;
  /// The result depends on the pixel's place.
  static constexpr bool positional = false;
  /// It has a second input, with `output(in, other)` and `needs_of_other(wanted)`.
  static constexpr bool binary = false;

  static Format output(const Format& in) { return in; }
  static Rect needs(Rect wanted, const Format& /*in*/) { return wanted; }
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }
};

/// Makes each pixel from anywhere in the input: `HR_SHARED Pixel sample(const View&, const Format& in, x,
/// y)`. One that says it is `binary`, as a PointOp may, has `sample(const View&, const Site&)` instead.
struct WarpOp {
  /// Its code is so long that a kernel should not repeat it for each of a thread's pixels.
  static constexpr bool lengthy = false;
};

/// A WarpOp that reads around each pixel and moves nothing.
struct FilterOp : WarpOp {
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }
  static Rect around(Rect wanted, int x, int y, const Format& in) {
    return intersection(grown(wanted, x, y), whole(in.size));
  }
};

/// Like a FilterOp, but it makes whole blocks of pixels at once. So each back end has a loop of its own for
/// it.
struct BlockOp {
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }
};

/// A table with a pixel for each byte value.
constexpr Size kLevelsSize{256, 1};

using Histogram = std::uint32_t[kMaxChannels][256];

/// Makes a table of kLevelsSize from the histogram of a whole image of bytes, a channel at a time:
/// `HR_SHARED void levels(const uint32_t* counts, bool alpha, uint8_t* table)`.
struct ReduceOp {
  /// One that divides the image into more tiles makes a table of each, one under another.
  static Size tiles() { return {1, 1}; }
  static Rect needs(Rect /*wanted*/, const Format& in) {
    if (area(whole(in.size)) > UINT32_MAX) refuse("a histogram counts at most {} pixels", UINT32_MAX);
    return whole(in.size);
  }
  static Matrix matrix(const Format& /*in*/) { return kIdentity; }
  /// What the histogram counts of a pixel.
  HR_SHARED static std::uint32_t counted(std::uint32_t bytes, const Format& /*in*/) { return bytes; }
};

template <class T>
concept BinaryOp = T::binary;

template <class T>
concept TakesUInt16 = T::takes_uint16;

template <class T>
concept TakesCarried = T::takes_carried;

/// A separable filter, run as one pass for each axis: `Axis axis(bool vertical, in)`.
struct ResampleOp {};

}  // namespace headrace
