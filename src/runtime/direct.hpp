// Operations that run directly on tensors. Each is queued on `stream` when it returns.
#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "headrace/tensor.hpp"
#include "ops/border.hpp"
#include "ops/cvcuda/subsampled.hpp"

namespace headrace::direct {

/// Copies between tensors of one shape and type, whatever their strides. They must be the same or not
/// overlap.
void copy(const Tensor& to, const Tensor& from, const Stream& stream);

/// Whether the bytes from the first to the last of one tensor meet those of the other.
bool overlap(const Tensor& one, const Tensor& other);

/// Converts NHWC images, if their shapes match and their memory suits YuvConversion. If not, it does nothing
/// and returns false.
bool convert_yuv(const Tensor& to, const Tensor& from, const ops::cvcuda::ToYuv& op, bool to_yuv,
                 const Stream& stream);

/// The same for CLAHE, and memory that suits Equalisation.
bool equalise(const Tensor& to, const Tensor& from, Size grid, std::uint32_t limit, const Stream& stream);

/// The same for the JPEG distortion, with a quality for each image, and what suits Distortion.
bool distort(const Tensor& to, const Tensor& from, std::span<const int> qualities, const Stream& stream);

/// An image's radius, and its falloffs by space and by colour.
using BilateralWeights = std::tuple<int, float, float>;

/// The same for the joint bilateral filter, and what suits Bilateral.
bool filter_jointly(const Tensor& to, const Tensor& from, const Tensor& guide,
                    std::span<const BilateralWeights> weights, Border border, const Stream& stream);

/// Counts the bytes of NHW images, where a mask like them is not 0, into N x 1 x 256 int32.
void count_levels(const Tensor& counts, const Tensor& images, const std::optional<Tensor>& masks,
                  const Stream& stream);

/// An extreme's N x 1 x 1 values, N x M x 2 places and N x 1 x 1 counts. See Extremes::Side.
using ExtremeResults = std::optional<std::tuple<Tensor, Tensor, Tensor>>;

/// `images` are lists of NHW images, of integers of up to 32 bits or of floats.
void find_extremes(const ExtremeResults& least, const ExtremeResults& greatest,
                   std::span<const Tensor> images, const Stream& stream);

/// The same into new tensors: N x 1 values, N x `room` x 2 places and N x 1 counts for each wanted extreme.
std::vector<Tensor> new_extremes(bool least, bool greatest, std::span<const Tensor> images, std::int64_t room,
                                 const Stream& stream);

/// Decides on N x M x 4 int16 boxes with N x M x 1 float32 scores, into N x M x 1 bytes. See Suppression.
void suppress(const Tensor& kept, const Tensor& boxes, const Tensor& scores, float least_score,
              float most_overlap, const Stream& stream);

/// A box in one of a batch's images. A list of them is in the order of the images.
struct MarkedBox {
  std::int32_t image;
  std::int32_t x, y, width, height;
  /// The frame's thickness, where -1 fills the box with the frame's colour; or the size of the blur's kernel.
  std::int32_t extent;
  /// RGBA, red lowest.
  std::uint32_t frame, fill;
};

enum class Marking { Frames, Blurs };

/// Makes NHWC `images` a copy of `from`, which may be the same tensor, with the boxes drawn or blurred.
void mark_boxes(const Tensor& images, const Tensor& from, std::span<const MarkedBox> boxes, Marking marking,
                const Stream& stream);

}  // namespace headrace::direct
