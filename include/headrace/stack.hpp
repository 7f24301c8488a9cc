// Getting pixels.
#pragma once

#include <optional>
#include <vector>

#include "headrace/batch.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

enum class Layout { ChannelsFirst, ChannelsLast };

/// What a file that cannot be decoded leads to: a DecodeError, or zeros and an entry in Tensor::failures.
enum class OnError { Raise, Zeros };

struct ComputeOptions {
  /// By default the stream's device, else that of the inputs or of `out`, else default_device().
  std::optional<Device> device = std::nullopt;
  Stream stream = {};
  /// By default the images' own.
  std::optional<DType> dtype = std::nullopt;
  Layout layout = Layout::ChannelsFirst;
  OnError on_error = OnError::Raise;
};

struct StackOptions {
  /// By default the stream's device, else that of the inputs or of `out`, else default_device().
  std::optional<Device> device = std::nullopt;
  Stream stream = {};
  /// By default that of `out`, else the images' own.
  std::optional<DType> dtype = std::nullopt;
  Layout layout = Layout::ChannelsFirst;
  /// Allows unequal sizes: smaller images are filled with this value at the right and bottom.
  std::optional<double> pad = std::nullopt;
  /// Receives the result. Its strides are free.
  std::optional<Tensor> out = std::nullopt;
  OnError on_error = OnError::Raise;
};

/// Makes one tensor of a batch. It is ready for whatever is queued on the stream afterwards.
Tensor stack(const Batch& batch, const StackOptions& options = {});

/// Makes a tensor of each image, in row-major order.
std::vector<Tensor> compute(const Batch& batch, const ComputeOptions& options = {});

}  // namespace headrace
