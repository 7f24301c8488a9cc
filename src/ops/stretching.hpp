// What torch's resizes share.
#pragma once

#include "ops/kinds.hpp"

namespace headrace {

/// torch has kernels of their own for such results, which round differently from the usual ones.
HR_SHARED bool is_small_for_torch(Size result) { return result.width + result.height <= 128; }

/// The format of a whole image that is resized to `size`.
inline Format stretched(const Format& in, Size size) {
  if (is_empty(whole(size)) || is_empty(whole(in.size))) {
    refuse("resize: cannot go from {}x{} to {}x{}, since each side must be at least 1", in.size.width,
           in.size.height, size.width, size.height);
  }
  return in.with(size);
}

inline Matrix stretching(Size from, Size to) {
  return {1.0 * to.width / from.width, 0, 0, 0, 1.0 * to.height / from.height, 0, 0, 0, 1};
}

}  // namespace headrace
