#include "runtime/stack.hpp"

#include <algorithm>
#include <cmath>

#include "core/trace.hpp"
#include "headrace/settings.hpp"
#include "runtime/devices.hpp"
#include "runtime/fallback_decoder.hpp"

namespace headrace {
namespace {

DecodeError error_of(const Source& source, const std::string& reason, std::size_t index) {
  return {source.description(), reason, static_cast<std::int64_t>(index)};
}

// The errors of the files that failed when they were opened.
std::vector<DecodeError> known_failures(const Batch& batch, OnError on_error) {
  std::vector<DecodeError> errors;
  for (std::size_t i = 0; i < batch.images().size(); ++i) {
    const Source& source = *node_of(batch.images()[i]).source;
    if (const auto* stand_in = std::get_if<StandIn>(&source.content))
      errors.push_back(error_of(source, stand_in->reason, i));
    if (!errors.empty() && on_error == OnError::Raise) throw DecodeError(errors.front());
  }
  return errors;
}

void require_inputs(DeviceChoice& choice, const Batch& batch) {
  for (std::size_t i = 0; i < batch.images().size(); ++i) {
    if (const Tensor* pixels = node_of(batch.images()[i]).on_gpu)
      choice.require(pixels->device(), fmt::format("image {}", i));
  }
}

void check_dtype(std::string_view operation, const Format& made, DType stored) {
  if (made.carried != 0 || !is_pixel_type(stored)) {
    if (stored == made.element_type()) return;
    refuse("{}: dtype is {}, but the images are {}", operation, name_of(stored),
           name_of(made.element_type()));
  }
  if (made.wide && stored == DType::UInt8)
    refuse("{}: dtype is uint8, but the images have 16 bits; ask for a larger type, or convert them to L",
           operation);
  if (made.is_float() && !is_float(stored)) {
    refuse("{}: dtype is {}, but the images are {}; ask for a float type", operation, name_of(stored),
           name_of(made.dtype));
  }
}

float checked_pad(double pad, DType dtype) {
  // The value travels as a float32, which holds every whole number up to this limit.
  constexpr double kExactInFloat = 1 << 24;
  const bool is_unsigned = dtype == DType::UInt8 || dtype == DType::UInt16;
  const double low = is_unsigned ? 0 : -kExactInFloat;
  const double high = is_unsigned ? (1 << 8 * size_of(dtype)) - 1 : kExactInFloat;
  if (!is_float(dtype) && !(pad >= low && pad <= high && pad == std::floor(pad))) {
    refuse("stack: pad is {}, but for {} it must be a whole number from {} to {}", pad, name_of(dtype), low,
           high);
  }
  return static_cast<float>(pad);
}

Shape with_image(Shape shape, Size size, int channels, Layout layout) {
  shape.insert(shape.end(), {size.height, size.width});
  shape.insert(layout == Layout::ChannelsFirst ? shape.end() - 2 : shape.end(), channels);
  return shape;
}

// The place of image `index` in a tensor whose last three dimensions are an image.
Output place_in(const Tensor& tensor, std::size_t index, Layout layout) {
  const Shape& shape = tensor.shape();
  const std::size_t leading = shape.size() - 3;
  const std::size_t c = layout == Layout::ChannelsFirst ? leading : leading + 2;
  const std::size_t y = layout == Layout::ChannelsFirst ? leading + 1 : leading;
  const auto step = [&](std::size_t dimension) {
    return tensor.strides()[dimension] * size_of(tensor.dtype());
  };
  View view{address_of(tensor.data()),          step(y + 1), step(y), step(c), tensor.dtype(),
            static_cast<std::int16_t>(shape[c])};
  for (std::size_t d = leading; d-- > 0; index /= static_cast<std::size_t>(shape[d])) {
    view.origin += index % static_cast<std::size_t>(shape[d]) * static_cast<Address>(step(d));
  }
  return {.view = view, .size = {static_cast<int>(shape[y + 1]), static_cast<int>(shape[y])}};
}

// Gathers the outputs of one job, and hands each failure to the tensor that it concerns.
class Outputs {
 public:
  void add(const Image& image, std::size_t index, Tensor& tensor, Output output) {
    output.node = is_stand_in(image) ? nullptr : &node_of(image);
    if (const Format& format = node_of(image).format; format.carried != 0) output.view.dtype = format.dtype;
    output.result = static_cast<int>(outputs_.size());
    outputs_.push_back(output);
    owners_.emplace_back(&tensor, index);
    if (writes_.empty() || writes_.back() != TensorAccess::storage(tensor))
      writes_.push_back(TensorAccess::storage(tensor));
  }

  void run(const Device& device, const Stream& stream, OnError on_error) {
    for (const Failure& failure : submit_with_fallback_decoder(outputs_, writes_, device, stream)) {
      const auto [tensor, index] = owners_[failure.result];
      if (on_error == OnError::Raise) throw error_of(*failure.source, failure.reason, index);
      auto& errors = TensorAccess::failures(*tensor);
      const auto place =
          std::ranges::upper_bound(errors, static_cast<std::int64_t>(index), {}, &DecodeError::index);
      errors.insert(place, error_of(*failure.source, failure.reason, index));
    }
  }

 private:
  std::vector<Output> outputs_;
  std::vector<std::pair<Tensor*, std::size_t>> owners_;
  Storages writes_;
};

void check_out(const StackRequest& request) {
  const Stacked wanted = stacked(request.batch, request.layout, request.pad.has_value());
  const Shape& shape = request.out.shape();
  const bool all_bad = std::ranges::all_of(request.batch.images(), is_stand_in);
  const auto compared = static_cast<std::ptrdiff_t>(all_bad ? request.batch.shape().size() : shape.size());
  if (shape.size() != wanted.shape.size() ||
      !std::equal(shape.begin(), shape.begin() + compared, wanted.shape.begin()) ||
      place_in(request.out, 0, request.layout).view.channels > kMaxChannels) {
    refuse("stack: out has the shape ({}), but the result has ({})", listed(shape), listed(wanted.shape));
  }
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] > 1 && request.out.strides()[d] == 0 && extent_of(request.out).bytes > 0) {
      refuse("stack: out repeats its elements along dimension {}; give it memory of its own", d);
    }
  }
  for (const Image& image : request.batch.images())
    check_dtype("stack", node_of(image).format, request.out.dtype());
}

}  // namespace

void check_output_bytes(std::string_view operation, std::size_t bytes) {
  if (const auto limit = static_cast<std::size_t>(get(Setting::MaxOutputBytes)); bytes > limit) {
    refuse(
        "{}: the result needs {} bytes, but the limit is {}; use fewer or smaller images, or raise "
        "settings.max_output_bytes",
        operation, bytes, limit);
  }
}

Stacked stacked(const Batch& batch, Layout layout, bool padded) {
  const std::vector<Image>& images = batch.images();
  if (images.empty()) refuse("stack: there are no images, so the result has no shape");
  const auto good = std::ranges::find_if_not(images, is_stand_in);
  const auto first = static_cast<std::size_t>(good == images.end() ? 0 : good - images.begin());
  const Format& format = node_of(images[first]).format;
  Size size = format.size;
  for (std::size_t i = first + 1; i < images.size(); ++i) {
    if (is_stand_in(images[i])) continue;
    const Format& other = node_of(images[i]).format;
    if (other.size != format.size && !padded) {
      refuse(
          "stack: image {} is {}x{} but image {} is {}x{}; resize or crop them to one size, give pad=, or "
          "use compute()",
          i, other.size.width, other.size.height, first, format.size.width, format.size.height);
    }
    if (other.channels() != format.channels() || other.element_type() != format.element_type()) {
      refuse(
          "stack: image {} is {} but image {} is {}; convert them to one mode and type, or use "
          "compute()",
          i, other.description(), first, format.description());
    }
    size = {std::max(size.width, other.size.width), std::max(size.height, other.size.height)};
  }
  return {with_image(batch.shape(), size, format.channels(), layout), format.element_type()};
}

void stack_into(std::span<StackRequest> requests, const Stream& stream, OnError on_error) {
  if (requests.empty()) return;
  const TraceRange range("headrace: stack");
  DeviceChoice choice("stack", std::nullopt, stream);
  Outputs outputs;
  for (StackRequest& request : requests) {
    TensorAccess::failures(request.out) = known_failures(request.batch, on_error);
    check_out(request);
    choice.require(request.out.device(), "out");
    require_inputs(choice, request.batch);
    const float pad = checked_pad(request.pad.value_or(0), request.out.dtype());
    for (std::size_t i = 0; i < request.batch.images().size(); ++i) {
      Output output = place_in(request.out, i, request.layout);
      output.pad = pad;
      outputs.add(request.batch.images()[i], i, request.out, output);
    }
  }
  outputs.run(choice.get(), stream, on_error);
}

Tensor stack(const Batch& batch, const StackOptions& options) {
  known_failures(batch, options.on_error);
  DeviceChoice choice("stack", options.device, options.stream);
  require_inputs(choice, batch);
  std::optional<Tensor> out = options.out;
  if (out) {
    choice.require(out->device(), "out");
    if (options.dtype && options.dtype != out->dtype()) {
      refuse("stack: dtype is {}, but out is {}; leave dtype out", name_of(*options.dtype),
             name_of(out->dtype()));
    }
  } else {
    Stacked result = stacked(batch, options.layout, options.pad.has_value());
    const DType dtype = options.dtype.value_or(result.dtype);
    const std::size_t bytes = bytes_of(result.shape, dtype);
    check_output_bytes("stack", bytes);
    out = TensorAccess::make(allocate_on(choice.get(), bytes, options.stream), 0, std::move(result.shape), {},
                             dtype);
  }
  StackRequest request{batch, *out, options.layout, options.pad};
  stack_into({&request, 1}, options.stream, options.on_error);
  return request.out;
}

std::vector<Tensor> compute(const Batch& batch, const ComputeOptions& options) {
  const TraceRange range("headrace: compute");
  const std::vector<DecodeError> known = known_failures(batch, options.on_error);
  DeviceChoice choice("compute", options.device, options.stream);
  require_inputs(choice, batch);
  const Device device = choice.get();
  const std::vector<Image>& images = batch.images();

  std::vector<Shape> shapes;
  std::vector<std::size_t> offsets{0};
  for (const Image& image : images) {
    const DType dtype = options.dtype.value_or(node_of(image).format.element_type());
    check_dtype("compute", node_of(image).format, dtype);
    shapes.push_back(with_image({}, image.size(), image.channels(), options.layout));
    offsets.push_back(offsets.back() + round_up(bytes_of(shapes.back(), dtype), kScratchAlignment));
  }
  check_output_bytes("compute", offsets.back());
  // A GPU's allocations are slow, so its tensors share one. On the CPU each can be freed by itself.
  const std::shared_ptr<Storage> shared =
      device.is_cpu() ? nullptr : allocate_on(device, offsets.back(), options.stream);
  std::vector<Tensor> tensors;
  tensors.reserve(images.size());
  Outputs outputs;
  for (std::size_t i = 0; i < images.size(); ++i) {
    Tensor& tensor = tensors.emplace_back(TensorAccess::make(
        shared ? shared : allocate_on(device, offsets[i + 1] - offsets[i], {}), shared ? offsets[i] : 0,
        std::move(shapes[i]), {}, options.dtype.value_or(node_of(images[i]).format.element_type())));
    outputs.add(images[i], i, tensor, place_in(tensor, 0, options.layout));
  }
  for (const DecodeError& error : known) TensorAccess::failures(tensors[error.index()]).push_back(error);
  outputs.run(device, options.stream, options.on_error);
  return tensors;
}

}  // namespace headrace
