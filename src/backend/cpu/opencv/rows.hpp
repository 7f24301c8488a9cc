// OpenCV's operations a row at a time, in loops that the compiler turns into vectors.
#pragma once

#include <span>

#include "backend/cpu/row_jobs.hpp"
#include "ops/op.hpp"

namespace headrace::cpu {

/// Each makes the pixels of the operation's `sample`, or is false if it has no loop for this input.
bool opencv_rows(const ops::opencv::Resize& op, const RowJob& job);
bool opencv_rows(const ops::opencv::ResizePass& op, const RowJob& job);
bool opencv_rows(const ops::opencv::IppCubicPass& op, const RowJob& job);
bool opencv_rows(const ops::opencv::Warp& op, const RowJob& job);
bool opencv_rows(const ops::opencv::IppScale& op, const RowJob& job);
bool opencv_rows(const ops::opencv::IppAffine& op, const RowJob& job);
bool opencv_rows(const ops::opencv::Filter& op, const RowJob& job);

/// Applies the operation to the pixels of a row from column `x` on.
void opencv_row(const ops::opencv::Hues& op, const Format& in, int x, std::span<std::uint32_t> row);

}  // namespace headrace::cpu
