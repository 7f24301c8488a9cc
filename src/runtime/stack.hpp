// The parts of stacking that the bindings use besides the public ones.
#pragma once

#include "headrace/stack.hpp"

namespace headrace {

struct Stacked {
  Shape shape;
  DType dtype;
};

/// What stack() gives. Refuses images that differ, other than in size where `padded`.
Stacked stacked(const Batch& batch, Layout layout, bool padded);

/// Refuses a result that is past the limit, before it is allocated.
void check_output_bytes(std::string_view operation, std::size_t bytes);

struct StackRequest {
  const Batch& batch;
  Tensor out;
  Layout layout;
  std::optional<double> pad;
};

/// Fills each request's tensor and its failures in one job, so that the batches share their sources.
void stack_into(std::span<StackRequest> requests, const Stream& stream, OnError on_error);

}  // namespace headrace
