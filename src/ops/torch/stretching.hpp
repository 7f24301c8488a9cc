// What torch's resizes share.
#pragma once

#include "ops/kinds.hpp"

namespace headrace {

/// The format of a whole image that is resized to `size`.
inline Format stretched(const Format& in, Size size) {
  check_resize(size);
  if (is_empty(whole(in.size))) refuse("resize: the image is empty");
  return in.with(size);
}

inline Matrix stretching(Size from, Size to) {
  return {1.0 * to.width / from.width, 0, 0, 0, 1.0 * to.height / from.height, 0, 0, 0, 1};
}

}  // namespace headrace
