// Pillow's resampling along one axis: which input pixels make an output pixel, and with what weights.
#pragma once

#include <cmath>

#include "core/view.hpp"
#include "headrace/image.hpp"

namespace headrace {

/// Weights for bytes are fixed-point numbers with this many bits after the point.
constexpr int kWeightBits = 22;
constexpr int kHalfWeight = 1 << (kWeightBits - 1);

HR_SHARED double filter_support(Resampling filter) {
  switch (filter) {
    case Resampling::Lanczos: return 3;
    case Resampling::Bicubic: return 2;
    case Resampling::Bilinear:
    case Resampling::Hamming: return 1;
    default: return 0.5;
  }
}

HR_SHARED double filter_weight(Resampling filter, double x) {
  constexpr double kPi = 3.14159265358979323846;
  const auto sinc = [](double t) { return t == 0 ? 1 : sin(t * kPi) / (t * kPi); };
  const double d = fabs(x);
  switch (filter) {
    case Resampling::Bilinear: return d < 1 ? 1 - d : 0;
    case Resampling::Bicubic:
      if (d < 1) return (1.5 * d - 2.5) * d * d + 1;
      return d < 2 ? (((d - 5) * d + 8) * d - 4) * -0.5 : 0;
    case Resampling::Lanczos: return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    case Resampling::Hamming:
      if (d == 0) return 1;
      return d < 1 ? sinc(d) * (double{0.54F} + double{0.46F} * cos(d * kPi))
                   : 0;  // Pillow's constants are floats.
    default: return x > -0.5 && x <= 0.5 ? 1 : 0;
  }
}

/// A run of input pixels.
struct alignas(8) Span {
  int first = 0;
  int count = 0;
};

/// One axis of a resize.
struct Axis {
  Resampling filter = Resampling::Nearest;
  int in_length = 0;
  double start = 0;     ///< The input coordinate of the output's first edge.
  double scale = 1;     ///< Input pixels for each output pixel.
  double stretch = 1;   ///< How much the filter is widened against aliasing.
  int coarse_bits = 0;  ///< If set, weights are rounded to so many bits after the point.

  HR_SHARED double centre(int index) const { return start + (index + 0.5) * scale; }

  HR_SHARED double coarsened(double weight) const {
    return coarse_bits == 0
               ? weight
               : trunc(weight * (1 << coarse_bits) + (weight < 0 ? -0.5 : 0.5)) / (1 << coarse_bits);
  }

  HR_SHARED int max_taps() const {
    if (filter == Resampling::Nearest) return 1;
    return lesser(static_cast<int>(ceil(filter_support(filter) * stretch)) * 2 + 1, in_length);
  }

  /// For Nearest, a run that surely holds the one pixel, which fill_taps() finds by a rounded sum.
  HR_SHARED Span span(int index) const {
    const double support = filter == Resampling::Nearest ? 1.5 : filter_support(filter) * stretch;
    const int first = clamped(static_cast<int>(centre(index) - support + 0.5), 0, in_length);
    return {first, lesser(static_cast<int>(centre(index) + support + 0.5), in_length) - first};
  }

  /// The input that a run of output pixels reads.
  HR_SHARED Span needs(Span outputs) const {
    const int first = span(outputs.first).first;
    const Span last = span(outputs.first + outputs.count - 1);
    return {first, last.first + last.count - first};
  }
};

/// The taps of a run of output pixels. Weight k of output i is at `i * output_step + k * tap_step`.
struct Taps {
  Span* spans;
  std::int32_t* weights;  ///< For a float image they are doubles, as in Pillow, and take twice the room.
  std::int64_t output_step;
  std::int64_t tap_step;

  HR_SHARED std::int64_t index(int i, int k) const { return i * output_step + k * tap_step; }
  HR_SHARED double* float_weights() const { return reinterpret_cast<double*>(weights); }

  HR_SHARED void set(int i, int k, double weight, bool is_float) const {
    if (is_float) {
      float_weights()[index(i, k)] = weight;
    } else {
      weights[index(i, k)] =
          static_cast<std::int32_t>(weight * (1 << kWeightBits) + (weight < 0 ? -0.5 : 0.5));
    }
  }
};

/// Computes the taps of every `stride`th of `outputs`, from the `offset`th on.
HR_SHARED void fill_taps(const Axis& axis, Span outputs, bool is_float, const Taps& taps, int offset,
                         int stride) {
  if (axis.filter == Resampling::Nearest) {
    // Pillow adds the step again and again, and the rounding errors decide some pixels.
    double position = axis.start + axis.scale * 0.5;
    for (int i = offset, reached = 0; i < outputs.count; i += stride) {
      for (; reached < outputs.first + i; ++reached) position += axis.scale;
      const int pixel = static_cast<int>(position);
      taps.spans[i] = pixel < axis.in_length ? Span{pixel, 1} : Span{axis.in_length - 1, 0};
      taps.set(i, 0, 1, is_float);
    }
    return;
  }
  const double shrink = 1 / axis.stretch;
  for (int i = offset; i < outputs.count; i += stride) {
    const Span span = axis.span(outputs.first + i);
    const double centre = axis.centre(outputs.first + i);
    const auto weight = [&](int k) {
      return filter_weight(axis.filter, (k + span.first - centre + 0.5) * shrink);
    };
    double sum = 0;
    for (int k = 0; k < span.count; ++k) sum += weight(k);
    for (int k = 0; k < span.count; ++k)
      taps.set(i, k, axis.coarsened(sum != 0 ? weight(k) / sum : weight(k)), is_float);
    taps.spans[i] = span;
  }
}

/// The weighted sum of pixels of `Channels` bytes.
template <int Channels>
struct ByteSum {
  int sums[Channels] = {};

  HR_SHARED void add(std::uint32_t bytes, std::int32_t weight) {
    HR_UNROLL
    for (int c = 0; c < Channels; ++c) sums[c] += byte_of(bytes, c) * weight;
  }

  HR_SHARED std::uint32_t result() const {
    const auto level = [this](int c) {
      return c < Channels ? (sums[c % Channels] + kHalfWeight) >> kWeightBits : 0;
    };
    return pack_clamped(level(0), level(1), level(2), level(3));
  }
};

/// Output pixel (x, y) of a pass over any view, where `i` is its index among the taps.
HR_SHARED Pixel resample_pixel(const View& in, DType dtype, bool vertical, const Taps& taps, int i, int x,
                               int y) {
  const Span span = taps.spans[i];
  ByteSum<kMaxChannels> bytes;
  double sums[kMaxChannels] = {};
  for (int k = 0; k < span.count; ++k) {
    const Pixel tap = vertical ? load(in, x, span.first + k) : load(in, span.first + k, y);
    if (is_float(dtype) || dtype == DType::UInt16) {
      HR_UNROLL
      for (int c = 0; c < kMaxChannels; ++c)
        sums[c] += tap.floats[c] * taps.float_weights()[taps.index(i, k)];
    } else {
      bytes.add(tap.bytes, taps.weights[taps.index(i, k)]);
    }
  }
  Pixel sum;
  sum.bytes = bytes.result();
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c)
    sum.floats[c] =
        static_cast<float>(dtype == DType::UInt16 ? clamped(floor(sums[c] + 0.5), 0.0, 65535.0) : sums[c]);
  return sum;
}

}  // namespace headrace
