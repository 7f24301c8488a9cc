// A pass of the box blur, a row at a time.
#pragma once

#include "ops/pillow/box_pass.hpp"

namespace headrace::cpu {

/// Gives what `op.sample` gives for each pixel of `region`.
void box_blur_rows(const ops::BoxPass& op, const Format& in, Rect region, const View& input,
                   const Store& store);

}  // namespace headrace::cpu
