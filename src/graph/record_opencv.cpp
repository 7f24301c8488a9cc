#include "graph/record_opencv.hpp"

#include <algorithm>
#include <vector>

#include "graph/node.hpp"

namespace headrace {
namespace {

using ops::opencv::IppAffine;

// A place this near to a tie is one in truth, such as 0.1 x 5, and no accident.
constexpr double kTie = 1e-12;

// Whether an axis has only places that are whole numbers of `parts`, so that all its sums are exact.
bool is_in_parts(const IppAffine& op, int axis, double parts) {
  return std::ranges::all_of(std::span(op.inverse).subspan(axis == 0 ? 0 : 3, 3),
                             [parts](double value) { return value * parts == std::rint(value * parts); });
}

bool has_place_at(const IppAffine& op, int axis, double edge) {
  const double step = op.inverse[axis == 0 ? 0 : 3];
  const double columns_per_pixel = step == 0 ? 0 : 1 / step;
  for (int y = 0; y < op.size.height; ++y) {
    const double away = edge - op.place(axis, 0, y);
    const auto x = static_cast<int>(std::clamp(away * columns_per_pixel + 0.5, 0.0, op.size.width - 1.0));
    if (std::abs(step * x - away) < kTie) return true;
  }
  return false;
}

// Whether any pixel's place lies halfway between two of the input's.
bool has_halfway_place(const IppAffine& op, int axis) {
  const auto fraction = [](double value) { return value - std::floor(value); };
  std::vector<double> along = {1};
  for (int x = 0; x < op.size.width; ++x) along.push_back(fraction(op.inverse[axis == 0 ? 0 : 3] * x));
  std::ranges::sort(along);
  for (int y = 0; y < op.size.height; ++y) {
    const double missing = fraction(0.5 - op.place(axis, 0, y));
    if (*std::ranges::lower_bound(along, missing - kTie) < missing + kTie) return true;
  }
  return false;
}

bool is_certain(const IppAffine& op, int axis, int length) {
  if (op.sampler.linear != 0) {
    // IPP may count a place just on the edge as inner or not. On an axis that a shear keeps, it is inner.
    const double* m = op.inverse + (axis == 0 ? 0 : 3);
    const bool is_kept = m[axis] == 1 && m[1 - axis] == 0 && m[2] == 0;
    const bool blends_exactly = is_in_parts(op, 0, 256) && is_in_parts(op, 1, 256);
    return is_kept || blends_exactly || !(has_place_at(op, axis, 0) || has_place_at(op, axis, length - 1));
  }
  if (!is_in_parts(op, axis, 0x1p24)) return !has_halfway_place(op, axis);
  const bool upright = op.inverse[1] == 0 && op.inverse[3] == 0;
  return upright || !(has_place_at(op, axis, -0.5) || has_place_at(op, axis, length - 0.5));
}

// OpenCV gives each thread a stripe of at least 64 KiB.
int stripes_of(Size size, int channels, int threads) {
  constexpr std::int64_t kLeastBytes = 65536;
  if (threads <= 1) return 1;
  const std::int64_t row_bytes = std::int64_t{size.width} * channels;
  const int most = std::min(threads, size.height);
  if (row_bytes * divide_up(size.height, most) >= kLeastBytes) return most;
  return divide_up(size.height, static_cast<int>(std::max<std::int64_t>(kLeastBytes / row_bytes, 1)));
}

}  // namespace

std::optional<Image> warp_like_ipp(const Image& image, const std::array<double, 6>& inverse, Size size,
                                   const ops::opencv::Sampler& sampler, int threads) {
  // Within this, IPP's sums stay within kDrift of the true places.
  constexpr int kLongestSide = 4096;
  check_resize(size);
  const auto [xx, xy, x0, yx, yy, y0] = inverse;
  const double determinant = xx * yy - xy * yx;
  const bool blends_with_edge = sampler.linear != 0 && sampler.border != Border::Constant;
  if (!(std::abs(determinant) > 1e-6 && std::isfinite(determinant + x0 + y0)) || blends_with_edge ||
      std::min(image.size().width, image.size().height) < 3) {
    return std::nullopt;
  }
  if (sampler.linear != 0 && xy == 0 && yx == 0) {
    // Where it reads only the last row or column, IPP has other code.
    const double leftmost = x0 + std::min(xx * (size.width - 1), 0.0);
    const double overlap = std::min(image.size().width - leftmost, image.size().height - y0);
    if (yy < 0 || (overlap > 0 && overlap < 2)) return std::nullopt;
    // IPP inverts the matrix, and then back again.
    return record(image, ops::opencv::IppScale{{},
                                               {-(yy * x0) / determinant, -(xx * y0) / determinant},
                                               {1 / (yy / determinant), 1 / (xx / determinant)},
                                               size,
                                               sampler});
  }
  IppAffine op{{}, {xx, xy, x0, yx, yy, y0}, size, sampler, 0, stripes_of(size, image.channels(), threads)};
  if (std::max(size.width, size.height) > kLongestSide || !is_certain(op, 0, image.size().width) ||
      !is_certain(op, 1, image.size().height)) {
    return std::nullopt;
  }
  while (sampler.border == Border::Constant && op.first_row < size.height &&
         is_empty(op.columns_within(sampler.linear != 0 ? 1 : 0.5, op.first_row, image.size()))) {
    ++op.first_row;
  }
  return record(image, op);
}

}  // namespace headrace
