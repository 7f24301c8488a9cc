// Recording the `warpAffine` that OpenCV leaves to Intel's IPP.
#pragma once

#include <array>
#include <optional>

#include "headrace/image.hpp"
#include "ops/opencv/sampler.hpp"

namespace headrace {

/// `inverse` takes the result's pixels to the input's, and `threads` is how many OpenCV may use.
/// Gives nothing where the result hangs on rounding errors of IPP's that are not known.
std::optional<Image> warp_like_ipp(const Image& image, const std::array<double, 6>& inverse, Size size,
                                   const ops::opencv::Sampler& sampler, int threads);

}  // namespace headrace
