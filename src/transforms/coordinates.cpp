#include "transforms/coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "core/errors.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

double to_single(double value) { return static_cast<float>(value); }

/// Values are held as doubles and rounded after each operation, which gives a narrower type's own results.
struct Arithmetic {
  bool integer;
  bool wide;

  explicit Arithmetic(const Coordinates& coordinates)
      : integer(coordinates.dtype[0] == 'i'), wide(coordinates.dtype == "float64") {}

  /// Integers are scaled and warped as float32.
  Arithmetic floating() const {
    Arithmetic result = *this;
    result.integer = false;
    return result;
  }

  double operator()(double value) const {
    if (integer) return std::trunc(value);
    return wide ? value : to_single(value);
  }

  double row(const double* entries, Point point) const {
    return wide ? row_times<double>(entries, point) : row_times<float>(entries, point);
  }

  Point apply(const AffineMatrix& map, Point point) const {
    return {row(map.data(), point), row(&map[3], point)};
  }

  Box edges(Box box, std::string_view format) const {
    const Arithmetic as_float = format == "CXCYWH" ? floating() : *this;
    for (std::size_t axis = 0; axis < 2 && format != "XYXY"; ++axis) {
      const double start = format == "XYWH" ? box[axis] : as_float(box[axis] - box[axis + 2] / 2);
      box[axis + 2] = (*this)(as_float(box[axis + 2] + start));
      box[axis] = (*this)(start);
    }
    return box;
  }

  Box in_format(Box edges, std::string_view format) const {
    for (std::size_t axis = 0; axis < 2 && format != "XYXY"; ++axis) {
      edges[axis + 2] = (*this)(edges[axis + 2] - edges[axis]);
      if (format == "XYWH") continue;
      const double middle = (*this)(edges[axis] * 2 + edges[axis + 2]) / 2;
      edges[axis] = integer ? std::floor(middle) : middle;
    }
    return edges;
  }
};

double length_along(Size size, std::size_t axis) { return axis % 2 == 0 ? size.width : size.height; }

Box edges_within(Box edges, Size canvas) {
  for (std::size_t i = 0; i < edges.size(); ++i)
    edges[i] = std::clamp(edges[i], 0.0, length_along(canvas, i));
  return edges;
}

/// Replaces each box or point with `function` of it, in the coordinates' type.
template <std::size_t Count, class Function>
void map_rows(Coordinates& coordinates, const Function& function) {
  const Arithmetic stored(coordinates);
  for (auto row = coordinates.values.begin(); row != coordinates.values.end(); row += Count) {
    std::array<double, Count> values{};
    std::copy_n(row, Count, values.begin());
    std::ranges::transform(function(values), row, stored);
  }
}

void clamp_boxes(Coordinates& coordinates) {
  const Arithmetic as_float = Arithmetic(coordinates).floating();
  map_rows<4>(coordinates, [&](const Box& box) {
    return as_float.in_format(edges_within(as_float.edges(box, coordinates.format), coordinates.canvas),
                              coordinates.format);
  });
}

void shift_coordinates(Coordinates& coordinates, Point offset, Size canvas) {
  const Arithmetic stored(coordinates);
  const bool has_lengths = coordinates.format == "XYWH" || coordinates.format == "CXCYWH";
  for (std::size_t i = 0; i < coordinates.values.size(); ++i) {
    if (!has_lengths || i % 4 < 2) coordinates.values[i] = stored(coordinates.values[i] + offset.at(i % 2));
  }
  coordinates.canvas = canvas;
  if (!coordinates.format.empty() && coordinates.clamps) clamp_boxes(coordinates);
}

/// Moves points, and gives boxes the hull of their moved corners. `reading` finds a box's edges.
template <class Function>
void warp_coordinates(Coordinates& coordinates, Arithmetic reading, const Function& moved) {
  if (coordinates.format.empty()) return map_rows<2>(coordinates, moved);
  map_rows<4>(coordinates, [&](const Box& box) {
    const auto [left, top, right, bottom] = reading.edges(box, coordinates.format);
    const std::array<Point, 4> corners{moved({left, top}), moved({right, top}), moved({right, bottom}),
                                       moved({left, bottom})};
    Box hull{};
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const auto [low, high] = std::ranges::minmax(corners, {}, [&](Point point) { return point.at(axis); });
      hull.at(axis) = low.at(axis);
      hull.at(axis + 2) = high.at(axis);
    }
    return reading.floating().in_format(coordinates.clamps ? edges_within(hull, coordinates.canvas) : hull,
                                        coordinates.format);
  });
}

void move_coordinates(Coordinates& coordinates, const AffineMove& move, bool expand) {
  // torchvision leaves even the canvas of an empty set alone.
  if (coordinates.values.empty() && !coordinates.deferred) return;
  const Arithmetic as_float = Arithmetic(coordinates).floating();
  const Point center = move.center.value_or(middle_of(coordinates.canvas));
  const AffineMatrix forward = forward_matrix(move, center);
  Point origin{};
  if (expand) {
    const double width = coordinates.canvas.width;
    const double height = coordinates.canvas.height;
    origin = as_float.apply(forward, {0, 0});
    for (const Point corner : {Point{width, 0}, Point{0, height}, Point{width, height}}) {
      const Point moved = as_float.apply(forward, corner);
      origin = {std::min(origin[0], moved[0]), std::min(origin[1], moved[1])};
    }
    coordinates.canvas = expanded_size(inverse_matrix(move, center), coordinates.canvas);
  }
  warp_coordinates(coordinates, as_float, [&](Point point) {
    const auto [x, y] = as_float.apply(forward, point);
    return Point{as_float(x - origin[0]), as_float(y - origin[1])};
  });
}

std::vector<double> and_center(std::vector<double> numbers, const std::optional<Point>& center) {
  if (center) numbers.insert(numbers.end(), center->begin(), center->end());
  return numbers;
}

}  // namespace

void Coordinates::flip(bool horizontally) {
  if (deferred) calls.push_back({horizontally ? "horizontal_flip" : "vertical_flip"});
  const std::size_t axis = horizontally ? 0 : 1;
  const double length = length_along(canvas, axis);
  if (format.empty()) {
    return map_rows<2>(*this, [&](Point point) {
      point.at(axis) = length - 1 - point.at(axis);
      return point;
    });
  }
  const Arithmetic stored(*this);
  map_rows<4>(*this, [&](Box box) {
    double& near = box.at(axis);
    double& far = box.at(axis + 2);
    if (format == "XYXY") near = std::exchange(far, length - near);
    near = length - (format == "XYWH" ? stored(near + far) : near);
    return box;
  });
}

void Coordinates::crop(Rect rect) {
  const double left = rect.x;
  const double top = rect.y;
  const Size size{rect.width, rect.height};
  if (deferred) calls.push_back({"crop", {top, left, length_along(size, 1), length_along(size, 0)}});
  shift_coordinates(*this, {-left, -top}, size);
}

void Coordinates::pad(std::string_view transform, const Sides& sides, std::string_view mode,
                      const std::vector<float>& fill) {
  if (deferred) {
    calls.push_back({"pad", {sides.begin(), sides.end()}, std::string(mode), fill});
  } else if (mode != "constant") {
    refuse("{}: padding_mode is '{}', which repeats objects but not their boxes or keypoints; use 'constant'",
           transform, mode);
  }
  const auto [left, top, right, bottom] = sides;
  shift_coordinates(*this, {static_cast<double>(left), static_cast<double>(top)},
                    {left + canvas.width + right, top + canvas.height + bottom});
}

void Coordinates::resize(Size size) {
  if (deferred) calls.push_back({"resize", {length_along(size, 1), length_along(size, 0)}});
  const Arithmetic as_float = Arithmetic(*this).floating();
  const auto ratio = [&](std::size_t axis) {
    return to_single(length_along(size, axis) / length_along(canvas, axis));
  };
  map_rows<2>(*this, [&](Point point) {
    return Point{as_float(point[0] * ratio(0)), as_float(point[1] * ratio(1))};
  });
  canvas = size;
}

void Coordinates::affine(const AffineMove& move, const std::vector<float>& fill) {
  if (deferred) {
    const std::vector numbers{move.angle, move.translate[0], move.translate[1],
                              move.scale, move.shear[0],     move.shear[1]};
    calls.push_back({"affine", and_center(numbers, move.center), {}, fill});
  }
  move_coordinates(*this, move, false);
}

void Coordinates::rotate(double angle, bool expand, std::optional<Point> center,
                         const std::vector<float>& fill) {
  if (deferred) calls.push_back({"rotate", and_center({angle, expand ? 1.0 : 0.0}, center), {}, fill});
  move_coordinates(*this, {.angle = -angle, .center = center}, expand);
}

void Coordinates::perspective(std::string_view transform, const Homography& inverse,
                              const std::vector<float>& fill) {
  if (deferred) calls.push_back({"perspective", {inverse.begin(), inverse.end()}, {}, fill});
  if (values.empty()) return;
  const std::optional<Homography> forward = inverse_of(inverse);
  if (!forward)
    refuse("{}: the coefficients have no inverse, so boxes and keypoints have no place", transform);
  const Homography& map = *forward;
  const std::array<double, 3> depth{map[6], map[7], 1};
  const Arithmetic as_float = Arithmetic(*this).floating();
  warp_coordinates(*this, Arithmetic(*this), [&](Point point) {
    const double divisor = as_float.row(depth.data(), point);
    return Point{as_float(as_float.row(map.data(), point) / divisor),
                 as_float(as_float.row(&map[3], point) / divisor)};
  });
}

void Coordinates::cast(std::string_view name) {
  if (deferred) return calls.push_back({"to_dtype", {}, std::string(name)});
  if (name != "float32" && name != "int32" && name != "int64")
    refuse<Unrecordable>("ToDtype: boxes and keypoints of {} are not recorded; use float32", name);
  dtype = name;
  map_rows<2>(*this, [](Point point) { return point; });
}

void Coordinates::convert(std::string_view name, bool direct) {
  if (deferred) return calls.push_back({"convert_bounding_box_format", {}, std::string(name)});
  if (name == format) return;
  if (name != "XYXY" && name != "XYWH" && name != "CXCYWH") {
    refuse("ConvertBoundingBoxFormat: upright boxes cannot become {}; use XYXY, XYWH or CXCYWH", name);
  }
  const Arithmetic stored(*this);
  map_rows<4>(*this, [&](const Box& box) {
    if (!direct || stored.integer || name == "XYXY" || format == "XYXY")
      return stored.in_format(stored.edges(box, format), name);
    const double half = name == "XYWH" ? -0.5 : 0.5;
    return Box{stored(box[0] + half * box[2]), stored(box[1] + half * box[3]), box[2], box[3]};
  });
  format = name;
}

void Coordinates::clamp(std::string_view mode) {
  if (deferred) return calls.push_back({"clamp_bounding_boxes", {}, std::string(mode)});
  if (clamps || mode != "auto") clamp_boxes(*this);
}

std::vector<Box> Coordinates::edges() const {
  const Arithmetic stored(*this);
  std::vector<Box> boxes;
  for (std::size_t i = 0; i + 4 <= values.size(); i += 4) {
    boxes.push_back(stored.edges({values[i], values[i + 1], values[i + 2], values[i + 3]}, format));
  }
  return boxes;
}

std::vector<bool> Coordinates::valid(double min_size, double min_area) const {
  const Arithmetic stored(*this);
  const Arithmetic as_float = stored.floating();
  std::vector<bool> flags;
  for (const Box& box : edges()) {
    const double width = stored(box[2] - box[0]);
    const double height = stored(box[3] - box[1]);
    flags.push_back(width >= as_float(min_size) && height >= as_float(min_size) &&
                    stored(width * height) >= as_float(min_area) && box == edges_within(box, canvas));
  }
  return flags;
}

}  // namespace headrace::transforms
