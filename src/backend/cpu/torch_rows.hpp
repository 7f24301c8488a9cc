// torch's filters a row at a time, in loops that the compiler turns into vectors.
#pragma once

#include "backend/cpu/row_jobs.hpp"
#include "ops/op.hpp"

namespace headrace::cpu {

/// Each makes the pixels of the operation's `sample`.
void torch_rows(const ops::Convolve& op, const RowJob& job);
void torch_rows(const ops::ResizePass& op, const RowJob& job);
void torch_rows(const ops::ResizeBilinear& op, const RowJob& job);
void torch_rows(const ops::GridWarp& op, const RowJob& job);
void torch_rows(const ops::GridSample& op, const RowJob& job);

}  // namespace headrace::cpu
