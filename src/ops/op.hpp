// The list of operations, and a value that holds any one of them.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>

#include "ops/basic/arithmetic.hpp"
#include "ops/basic/cast.hpp"
#include "ops/basic/clamp.hpp"
#include "ops/basic/combine.hpp"
#include "ops/basic/crop.hpp"
#include "ops/basic/curve.hpp"
#include "ops/basic/linear.hpp"
#include "ops/basic/look_up.hpp"
#include "ops/basic/look_up_pair.hpp"
#include "ops/basic/pad.hpp"
#include "ops/basic/paste.hpp"
#include "ops/basic/permute.hpp"
#include "ops/basic/product.hpp"
#include "ops/basic/reinterpret.hpp"
#include "ops/basic/relabel.hpp"
#include "ops/basic/reorient.hpp"
#include "ops/basic/take_channels.hpp"
#include "ops/basic/unary.hpp"
#include "ops/cvcuda/convert.hpp"
#include "ops/cvcuda/erase_channels.hpp"
#include "ops/cvcuda/hsv.hpp"
#include "ops/cvcuda/joint_bilateral.hpp"
#include "ops/cvcuda/levels.hpp"
#include "ops/cvcuda/scale_pass.hpp"
#include "ops/cvcuda/subsampled.hpp"
#include "ops/cvcuda/warps.hpp"
#include "ops/cvcuda/window.hpp"
#include "ops/jpeg/compression.hpp"
#include "ops/jpeg/distortion.hpp"
#include "ops/opencv/arithmetic.hpp"
#include "ops/opencv/filter.hpp"
#include "ops/opencv/hues.hpp"
#include "ops/opencv/ipp_resize.hpp"
#include "ops/opencv/ipp_warp.hpp"
#include "ops/opencv/lab.hpp"
#include "ops/opencv/levels.hpp"
#include "ops/opencv/resize_pass.hpp"
#include "ops/opencv/warp.hpp"
#include "ops/pillow/affine.hpp"
#include "ops/pillow/blend.hpp"
#include "ops/pillow/box_pass.hpp"
#include "ops/pillow/convert.hpp"
#include "ops/pillow/enhance.hpp"
#include "ops/pillow/hue.hpp"
#include "ops/pillow/levels.hpp"
#include "ops/pillow/perspective.hpp"
#include "ops/pillow/premultiply.hpp"
#include "ops/pillow/resize.hpp"
#include "ops/pillow/sharpness.hpp"
#include "ops/pillow/tone.hpp"
#include "ops/torch/colour.hpp"
#include "ops/torch/convolve.hpp"
#include "ops/torch/erase.hpp"
#include "ops/torch/gaussian_pass.hpp"
#include "ops/torch/grid_warp.hpp"
#include "ops/torch/mean.hpp"
#include "ops/torch/mix.hpp"
#include "ops/torch/multiply.hpp"
#include "ops/torch/noise.hpp"
#include "ops/torch/normalize.hpp"
#include "ops/torch/resize_bilinear.hpp"
#include "ops/torch/resize_nearest.hpp"
#include "ops/torch/resize_pass.hpp"

namespace headrace {

/// Like std::variant, but a kernel can copy and visit it, and visit one kind without compiling the others.
template <class... Ops>
class AnyOf {
 public:
  static_assert(
      [] {
        std::array<std::string_view, sizeof...(Ops)> names{Ops::name...};
        std::sort(names.begin(), names.end());
        return std::adjacent_find(names.begin(), names.end()) == names.end();
      }(),
      "two operations have the same name");

  AnyOf() = default;

  template <class T>
  requires(std::is_same_v<T, Ops> || ...) AnyOf(const T& op) {  // NOLINT(google-explicit-constructor)
    static_assert(std::is_trivially_copyable_v<T>);
    static_cast<void>((... || (++index_, std::is_same_v<T, Ops>)));
    memcpy(bytes_, &op, sizeof op);
  }

  /// The operation at `index` in the list, with default arguments; or none, past the end.
  static AnyOf at(int index) {
    AnyOf found;
    int position = 0;
    static_cast<void>((... || (position++ == index && (found = Ops{}, true))));
    return found;
  }

  /// The position in the list, or -1 for no operation.
  int index() const { return index_; }

  /// Calls `function` with the operation if it derives from `Kind`, or for void whatever its kind.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
  template <class Kind = void, class Function>
  HR_SHARED void visit(Function&& function) const {
    int position = 0;
    static_cast<void>((... || (position++ == index_ && (call<Kind, Ops>(function), true))));
  }

  template <class Kind>
  bool is() const {
    static constexpr std::array kIs{false, std::is_base_of_v<Kind, Ops>...};
    return kIs[index_ + 1];
  }

  friend bool operator==(const AnyOf& a, const AnyOf& b) {
    return a.index_ == b.index_ && memcmp(a.bytes_, b.bytes_, kBytes) == 0;
  }

 private:
  static constexpr std::size_t kBytes = std::max({sizeof(Ops)...});

#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
  template <class Kind, class T, class Function>
  HR_SHARED void call(Function& function) const {
    if constexpr (std::is_void_v<Kind> || std::is_base_of_v<Kind, T>)
      function(*reinterpret_cast<const T*>(bytes_));
  }

  std::int32_t index_ = -1;
  alignas(8) unsigned char bytes_[kBytes] = {};
};

/// Serialised images name an operation by its position here, so add new ones at the end.
using Op =
    AnyOf<ops::Crop, ops::Reorient, ops::Relabel, ops::Resize, ops::Pad, ops::Convert, ops::Premultiply,
          ops::Cast, ops::Multiply, ops::Normalize, ops::Brightness, ops::Saturation, ops::Hue, ops::Tone,
          ops::Permute, ops::LookUp, ops::ContrastLevels, ops::AutocontrastLevels, ops::EqualizeLevels,
          ops::Sharpness, ops::BoxPass, ops::GaussianPass, ops::Erase, ops::Noise, ops::Mix, ops::Paste,
          ops::Blend, ops::Affine, ops::Perspective, ops::GridWarp, ops::ResizeNearest, ops::Orientation,
          ops::ScaleShift, ops::Linear, ops::Curve, ops::cvcuda::Hsv, ops::Product,
          ops::cvcuda::EraseChannels, ops::cvcuda::Levels, ops::cvcuda::WindowSum, ops::cvcuda::WindowMean,
          ops::cvcuda::WindowRank, ops::cvcuda::Resize, ops::cvcuda::Rotate, ops::cvcuda::WarpPerspective,
          ops::cvcuda::Remap, ops::cvcuda::ScalePass, ops::TakeChannels, ops::ResizeBilinear, ops::Arithmetic,
          ops::Combine, ops::opencv::Resize, ops::opencv::ResizePass, ops::opencv::Warp, ops::opencv::Remap,
          ops::opencv::IppScale, ops::opencv::IppAffine, ops::opencv::Hues, ops::opencv::Lab,
          ops::opencv::Multiply, ops::opencv::AddWeighted, ops::opencv::Filter, ops::opencv::ClaheLevels,
          ops::opencv::Clahe, ops::opencv::ContrastLevels, ops::Clamp, ops::Unary, ops::LookUpPair,
          ops::ResizePass, ops::Convolve, ops::GridSample, ops::torchvision::Grey, ops::torchvision::Fade,
          ops::torchvision::Blend, ops::torchvision::Hue, ops::torchvision::AutocontrastLevels,
          ops::torchvision::LaneSums, ops::torchvision::Mean, ops::JpegBlocks, ops::JpegColour,
          ops::opencv::IppCubicPass, ops::Reinterpret, ops::cvcuda::Convert, ops::cvcuda::FromYuv,
          ops::cvcuda::ToYuv, ops::cvcuda::JointBilateral, ops::JpegDistortion>;

/// An operation together with the format of its input: all that a back end needs to run it.
struct Step {
  Op op;
  Format in;
  /// The second input of a binary operation.
  View other = {};
};

/// Pixel (x, y) of a step's WarpOp.
template <class T>
HR_SHARED Pixel sample_at(const T& op, const View& view, const Format& in, const View& other, int x, int y) {
  if constexpr (BinaryOp<T>) {
    return op.sample(view, Site{in, other, x, y});
  } else {
    return op.sample(view, in, x, y);
  }
}

/// Applies a step's PointOp to pixel (x, y).
template <class T>
HR_SHARED void apply_at(const T& op, const Format& in, const View& other, Pixel& pixel, int x, int y) {
  if constexpr (T::positional || T::binary) {
    op.apply(pixel, Site{in, other, x, y});
  } else {
    op.apply(pixel, in);
  }
}

}  // namespace headrace
