// Python's ways of making a length whole.
#pragma once

#include <algorithm>
#include <cmath>

#include "ops/format.hpp"

namespace headrace::transforms {

/// Python's int(), clamped to a length that no image can have.
inline int truncated(double length) { return static_cast<int>(std::min(length, double{kMaxCoordinate} * 4)); }

/// Python's round(): halves go to the even neighbour.
inline int rounded(double length) { return truncated(std::rint(length)); }

}  // namespace headrace::transforms
