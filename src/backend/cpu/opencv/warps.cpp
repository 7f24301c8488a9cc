#include "backend/cpu/opencv/loops.hpp"

namespace headrace::cpu {
namespace {

using ops::opencv::Precision;
using ops::opencv::Sampler;

// Loading the four taps of each pixel first leaves a loop of nothing but arithmetic.
template <class Warp>
bool warp_rows(const Warp& op, const RowJob& job) {
  if (!job.input.packed_u8) return false;
  const int width = job.region.width;
  const std::uint32_t fill = pixel_of(op.sampler.fill, job.in).bytes;
  Arrays<std::uint32_t, 3> corners(width);
  Arrays<float, 2> fractions(width);
  make_rows<std::uint32_t>(job, [&, words = corners.pointers(), way = fractions.pointers()](
                                    int y, std::uint32_t* out) {
    loop(0, width, [=, left = job.region.x, in = job.in, view = job.input](int i) {
      const auto [across, down, down_first] = op.spot(left + i, y, in);
      const bool is_inner = contains({0, 0, in.size.width - 1, in.size.height - 1}, across.index, down.index);
      const Address corner = view.at(across.index, down.index);
      const auto tap = [&, column = across.index, row = down.index](int right, int below) {
        if (is_inner)
          return *pointer_to<const std::uint32_t>(corner + right * view.step_x + below * view.step_y);
        const Border border = op.sampler.border;
        if (border == Border::Constant && !contains(whole(in.size), column + right, row + below)) return fill;
        return word_at(view, inside(border, column + right, in.size.width),
                       inside(border, row + below, in.size.height));
      };
      out[i] = tap(0, 0);
      if (op.sampler.linear == 0) return;
      words[down_first ? 1 : 0][i] = tap(1, 0);
      words[down_first ? 0 : 1][i] = tap(0, 1);
      words[2][i] = tap(1, 1);
      way[down_first ? 1 : 0][i] = across.fraction;
      way[down_first ? 0 : 1][i] = down.fraction;
    });
    const auto blend = [&]<Precision Known>() {
      loop(0, width, [=](int i) {
        out[i] = Sampler::blend(Known, out[i], words[0][i], words[1][i], words[2][i], way[0][i], way[1][i]);
      });
    };
    if (op.sampler.linear == 0) return;
    switch (op.sampler.precision) {
      case Precision::Fixed: return blend.template operator()<Precision::Fixed>();
      case Precision::Float: return blend.template operator()<Precision::Float>();
      case Precision::Fused: return blend.template operator()<Precision::Fused>();
    }
  });
  return true;
}

}  // namespace

bool opencv_rows(const ops::opencv::Warp& op, const RowJob& job) { return warp_rows(op, job); }
bool opencv_rows(const ops::opencv::IppScale& op, const RowJob& job) { return warp_rows(op, job); }
bool opencv_rows(const ops::opencv::IppAffine& op, const RowJob& job) { return warp_rows(op, job); }

}  // namespace headrace::cpu
