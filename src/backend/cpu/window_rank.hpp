// Medians, erosions and dilations of bytes, a row at a time.
#pragma once

#include "backend/cpu/row_jobs.hpp"
#include "ops/op.hpp"

namespace headrace::cpu {

/// Makes the pixels of the operation's `sample`, or is false if it has no loop for this input and window.
bool rank_rows(const ops::cvcuda::WindowRank& op, const RowJob& job);

}  // namespace headrace::cpu
