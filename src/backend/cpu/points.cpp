// A part of a row is kept as one array for each channel. The compiler can then turn an operation's own
// `apply` into vectors, once the types that it branches on are constants.
#include "backend/cpu/points.hpp"

#include <algorithm>

#include "backend/cpu/opencv/loops.hpp"

namespace headrace::cpu {
namespace {

namespace tv = ops::torchvision;

template <class T, class... Listed>
concept OneOf = (std::is_same_v<T, Listed> || ...);

// These read their other image at the pixel's own place.
template <class T>
concept PairInVectors = OneOf<T, ops::Combine, ops::opencv::AddWeighted, tv::Blend>;

template <class T>
concept InVectors = PairInVectors<T> ||
    OneOf<T, ops::Arithmetic, ops::Cast, ops::Clamp, ops::Multiply, ops::Normalize, ops::ScaleShift,
          ops::Linear, ops::opencv::Multiply, tv::Grey, tv::Fade, tv::Hue>;

template <auto Value>
using Constant = std::integral_constant<decltype(Value), Value>;

// Gives `body` the value as a constant. False if it is none of `Listed`.
template <auto... Listed>
bool with_constant(auto value, auto body) {
  return ((value == Listed && body(Constant<Listed>{})) || ...);
}

bool with_pixel_type(DType dtype, auto body) {
  return with_constant<DType::UInt8, DType::Float32>(dtype, body);
}

// Up to kMost pixels of a row, from (x, y) on.
struct alignas(32) Planes {
  static constexpr int kMost = 256;
  std::uint32_t bytes[kMost] = {};
  float floats[kMaxChannels][kMost] = {};
  int x = 0, y = 0, count = 0;

  Pixel get(int i) const { return {bytes[i], {floats[0][i], floats[1][i], floats[2][i], floats[3][i]}}; }

  void set(int i, const Pixel& pixel) {
    bytes[i] = pixel.bytes;
    for (int c = 0; c < kMaxChannels; ++c) floats[c][i] = pixel.floats[c];
  }

  void read(const View view, int first, int row, int pixels) {
    *this = {.x = first, .y = row, .count = pixels};
    if (has_word_rows(view)) {
      std::copy_n(pointer_to<const std::uint32_t>(view.at(x, y)), count, bytes);
    } else if (view.dtype == DType::UInt8) {
      for (int i = 0; i < pixels; ++i) bytes[i] = load(view, first + i, row).bytes;
    } else if (view.dtype == DType::Float32) {
      for (int c = 0; c < view.channels; ++c) {
        for (int i = 0; i < pixels; ++i)
          floats[c][i] = *pointer_to<const float>(view.at(first + i, row) + c * view.step_channel);
      }
    } else {
      for (int i = 0; i < pixels; ++i) set(i, load(view, first + i, row));
    }
  }

  void write_to(const Store store) const {
    const View& view = store.view;
    if (!store.is_float) return store_row(store, x, y, std::span(bytes, count));
    if (view.dtype != DType::Float32) {
      for (int i = 0; i < count; ++i) write(store, x + i, y, get(i));
      return;
    }
    for (int c = 0; c < view.channels; ++c) {
      const Address first = view.at(x, y) + c * view.step_channel;
      for (int i = 0; i < count; ++i) *pointer_to<float>(first + i * view.step_x) = floats[c][i];
    }
  }

  /// The pixels as a view whose steps are constants.
  View view(DType dtype, std::int16_t channels) const {
    const bool packed = dtype == DType::UInt8;
    const Address first = packed ? address_of(bytes) : address_of(floats);
    return {first - Address{4} * x,
            4,
            0,
            sizeof floats[0],
            dtype,
            packed ? channels : std::int16_t{kMaxChannels},
            packed};
  }
};

// The functions below copy their arguments and set the fields whose values are known, so that the compiler
// can remove the branches on those fields from the loops.
template <class Point>
bool apply_in_vectors(const Point& op, const Step& step, Planes& row, Planes& others) {
  View other = step.other;
  if constexpr (std::is_same_v<Point, tv::Blend>) {
    if (op.with_one_value != 0)
      other = {.origin = other.origin, .dtype = other.dtype, .channels = kMaxChannels};
  }
  // `settle` sets the operation's known fields.
  const auto run = [&](auto in_type, auto other_type, auto settle) {
    if constexpr (PairInVectors<Point>) others.read(other, row.x, row.y, row.count);
    run_natively([&] {
      Point known = op;
      settle(known);
      Format in = step.in;
      in.dtype = in_type;
      in.wide = false;
      const View beside = others.view(other_type, other.channels);
      loop(0, row.count, [=, planes = &row, x = row.x, y = row.y](int i) {
        Pixel pixel = planes->get(i);
        apply_at(known, in, beside, pixel, x + i, y);
        planes->set(i, pixel);
      });
    });
    return true;
  };
  return !step.in.wide && with_pixel_type(step.in.dtype, [&](auto in_type) {
    if constexpr (requires { op.shares; }) {
      using enum tv::Shares::Sum;
      return with_constant<Separate, Fused, Difference>(op.shares.sum, [&](auto sum) {
        return run(in_type, Constant<DType::Float32>{}, [sum](Point& known) {
          known.shares.sum = sum;
          if constexpr (PairInVectors<Point>) known.with_one_value = 0;
        });
      });
    } else if constexpr (requires { op.dtype; }) {
      return with_pixel_type(op.dtype, [&](auto dtype) {
        const auto run_with = [&](auto other_type) {
          return run(in_type, other_type, [dtype](Point& known) { known.dtype = dtype; });
        };
        if constexpr (PairInVectors<Point>)
          return with_pixel_type(other.dtype, run_with);
        else
          return run_with(in_type);
      });
    } else {
      return run(in_type, in_type, [](Point&) {});
    }
  });
}

template <class Point>
[[gnu::flatten]] void apply_to_words(const Point op, View other, Format in, int x, int y,
                                     std::span<std::uint32_t> row) {
  if constexpr (std::is_same_v<Point, ops::opencv::Hues>) return opencv_row(op, in, x, row);
  in.dtype = DType::UInt8;
  in.wide = false;
  if constexpr (std::is_same_v<Point, ops::LookUp>) other.dtype = DType::UInt8;
  for (std::uint32_t& word : row) {
    Pixel pixel{word};
    apply_at(op, in, other, pixel, x++, y);
    word = pixel.bytes;
  }
}

template <class Point>
void apply_to_pixels(const Point op, const View other, const Format in, Planes& row) {
  for (int i = 0; i < row.count; ++i) {
    Pixel pixel = row.get(i);
    apply_at(op, in, other, pixel, row.x + i, row.y);
    row.set(i, pixel);
  }
}

void apply_step(const Step& step, bool makes_floats, Planes& row, Planes& others) {
  step.op.visit<PointOp>([&]<class Point>(const Point& op) {
    if constexpr (InVectors<Point>) {
      if (apply_in_vectors(op, step, row, others)) return;
    }
    if (makes_floats || step.in.in_floats()) return apply_to_pixels(op, step.other, step.in, row);
    apply_to_words(op, step.other, step.in, row.x, row.y, std::span(row.bytes, row.count));
  });
}

}  // namespace

void run_points(std::span<const Step> steps, Rect region, const View& input, const Store& store) {
  Planes row;
  Planes others;
  for (int y = region.y; y < bottom(region); ++y) {
    stop_if_dropped(y - region.y);
    for (int x = region.x; x < right(region); x += Planes::kMost) {
      row.read(input, x, y, std::min(Planes::kMost, right(region) - x));
      for (std::size_t i = 0; i < steps.size(); ++i)
        apply_step(steps[i], i + 1 < steps.size() ? steps[i + 1].in.in_floats() : store.is_float, row,
                   others);
      row.write_to(store);
    }
  }
}

}  // namespace headrace::cpu
