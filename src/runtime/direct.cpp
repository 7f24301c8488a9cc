#include "runtime/direct.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/direct_job.hpp"
#include "runtime/devices.hpp"

namespace headrace::direct {
namespace {

// A job, and the one device of all its tensors.
class Submission {
 public:
  Submission(std::string_view operation, const Stream& stream) : operation_(operation), stream_(stream) {}

  void read(const Tensor& tensor) { job.reads.push_back(storage_of(tensor)); }

  void write(const Tensor& tensor) {
    if (job.writes.emplace_back(storage_of(tensor))->read_only)
      refuse("{}: the output is read-only", operation_);
  }

  /// The planes of a tensor whose first dimensions are `shape`, where -1 is any length.
  std::vector<Plane> planes(const Tensor& tensor, std::array<std::int64_t, 3> shape, int value_bytes) const {
    constexpr std::int64_t kMostValues = std::int64_t{1} << 30;
    const Shape& own = tensor.shape();
    const auto fits = [](std::int64_t wanted, std::int64_t length) { return wanted < 0 || wanted == length; };
    if (own.size() < 3 || !std::equal(shape.begin(), shape.end(), own.begin(), fits))
      refuse("{}: a tensor's shape is ({}), but must be ({})", operation_, listed(own), listed(shape));
    if (own[1] * std::max<std::int64_t>(own[2], 2) > kMostValues || own[2] > kMostValues)
      refuse("{}: a tensor's shape is ({}), but an image has at most {} values", operation_, listed(own),
             kMostValues);
    const auto step = [&](std::size_t axis) {
      return axis < own.size() && own[axis] > 1 ? tensor.strides()[axis] * size_of(tensor.dtype()) : 0;
    };
    if (size_of(tensor.dtype()) != value_bytes)
      refuse("{}: a tensor is {}, but its values must have {} bytes", operation_, name_of(tensor.dtype()),
             value_bytes);
    std::vector<Plane> planes;
    planes.reserve(own[0]);
    for (std::int64_t i = 0; i < own[0]; ++i) {
      planes.push_back({{.origin = address_of(tensor.data()) + static_cast<Address>(i * step(0)),
                         .step_x = step(2),
                         .step_y = step(1),
                         .step_channel = step(3),
                         .channels = static_cast<std::int16_t>(own.size() > 3 ? own[3] : 1)},
                        {static_cast<int>(own[2]), static_cast<int>(own[1])}});
    }
    return planes;
  }

  void submit() {
    const Device device = job.writes.front()->device();
    if (!device.is_cpu()) DeviceChoice(operation_, std::nullopt, stream_).require(device, "the output");
    job.stream = stream_;
    Backend& backend = backend_of(device);
    with_room_on(device, [&] { backend.run_direct(job); });
  }

  DirectJob job;

 private:
  const std::shared_ptr<Storage>& storage_of(const Tensor& tensor) {
    if (device_ && *device_ != tensor.device()) {
      refuse<DeviceError>("{}: one tensor is on {} and another on {}; use one device", operation_,
                          device_->str(), tensor.device().str());
    }
    device_ = tensor.device();
    return TensorAccess::storage(tensor);
  }

  std::string_view operation_;
  const Stream& stream_;
  std::optional<Device> device_;
};

// Joins the axes that follow each other in both tensors, and takes the largest unit that all steps allow.
Copy copy_between(const Tensor& to, const Tensor& from) {
  const int size = size_of(to.dtype());
  std::vector<Copy::Axis> axes = {{size, 1, 1}};
  Address places = address_of(from.data()) | address_of(to.data()) | Copy::kLargestUnit;
  std::vector<Copy::Axis> outer;
  for (std::size_t i = 0; i < to.shape().size(); ++i) {
    if (to.shape()[i] != 1)
      outer.push_back({to.shape()[i], from.strides()[i] * size, to.strides()[i] * size});
  }
  std::ranges::sort(outer, {}, [](const Copy::Axis& axis) { return std::abs(axis.to_step); });
  for (const Copy::Axis& axis : outer) {
    Copy::Axis& inner = axes.back();
    if (axis.from_step == inner.length * inner.from_step && axis.to_step == inner.length * inner.to_step) {
      inner.length *= axis.length;
    } else {
      axes.push_back(axis);
      places |= static_cast<Address>(axis.from_step | axis.to_step);
    }
  }
  if (axes.size() > Copy::kMostAxes)
    refuse("copy: a tensor has more than {} strided dimensions", Copy::kMostAxes - 1);
  const int unit = 1 << std::countr_zero(places | static_cast<Address>(axes[0].length));
  axes[0] = {axes[0].length / unit, unit, unit};
  Copy copy{address_of(from.data()),
            address_of(to.data()),
            unit,
            static_cast<int>(axes.size()),
            {},
            static_cast<std::int64_t>(bytes_of(to.shape(), to.dtype())) / unit};
  std::ranges::copy(axes, copy.axes);
  return copy;
}

void add_copy(Submission& submission, const Tensor& to, const Tensor& from) {
  if (to.shape() != from.shape() || to.dtype() != from.dtype()) {
    refuse("copy: the output is ({}) of {}, but the input ({}) of {}", listed(to.shape()),
           name_of(to.dtype()), listed(from.shape()), name_of(from.dtype()));
  }
  submission.write(to);
  submission.read(from);
  if (bytes_of(to.shape(), to.dtype()) > 0 && (to.data() != from.data() || to.strides() != from.strides()))
    submission.job.copies.push_back(copy_between(to, from));
}

// Whether NHWC images are interleaved bytes in aligned rows.
bool has_aligned_rows(const Tensor& images) {
  const Shape& shape = images.shape();
  const Shape& strides = images.strides();
  if (shape.size() != 4 || images.dtype() != DType::UInt8) return false;
  const auto places = static_cast<Address>((shape[0] > 1 ? strides[0] : 0) | strides[1]);
  return (address_of(images.data()) | places) % kRowAlignment == 0 && strides[2] == shape[3] &&
         (shape[3] == 1 || strides[3] == 1);
}

bool suit_one_pass(const Tensor& to, const Tensor& from) {
  return to.device() == from.device() && has_aligned_rows(to) && has_aligned_rows(from) &&
         !overlap(to, from) && extent_of(from).bytes > 0;
}

bool is_convertible(const Shape& colours, const Shape& yuv, const ops::cvcuda::YuvOp& op, bool to_yuv) {
  const auto [count, height, width, channels] = std::tie(colours[0], colours[1], colours[2], colours[3]);
  if (channels < 3 || channels > 4 || height % 2 != 0 || width % YuvConversion::kRun != 0) return false;
  if (op.is_unshared()) return yuv == Shape{count, height, width, 3};
  if (op.is_420()) return yuv == Shape{count, height / 2 * 3, width, 1};
  return !to_yuv && (yuv == Shape{count, height, width, 2} || yuv == Shape{count, height, 2 * width, 1});
}

Extremes::Kind kind_of(DType dtype) {
  switch (dtype) {
    case DType::UInt8:
    case DType::UInt16:
    case DType::UInt32: return Extremes::Kind::Unsigned;
    case DType::Int8:
    case DType::Int16:
    case DType::Int32: return Extremes::Kind::Signed;
    case DType::Float16:
    case DType::Float32:
    case DType::Float64: return Extremes::Kind::Float;
    default:
      refuse("min_max_loc: the image is {}, but must be of floats, or of integers of up to 32 bits",
             name_of(dtype));
  }
}

// Integers are widened to 32 bits.
DType type_of_extremes(DType dtype) {
  const Extremes::Kind kind = kind_of(dtype);
  return kind == Extremes::Kind::Float    ? dtype
         : kind == Extremes::Kind::Signed ? DType::Int32
                                          : DType::UInt32;
}

// The layers of a box. Its corners are its first and last pixel, moved into the image.
void add_layers(DirectJob& job, const MarkedBox& box, Marking marking) {
  Canvas& canvas = job.canvases[box.image];
  const Size size = canvas.image.size;
  const auto within = [](std::int64_t place, int length) {
    return static_cast<int>(clamped<std::int64_t>(place, 0, length - 1));
  };
  const Rect corners = from_edges(within(box.x, size.width), within(box.y, size.height),
                                  within(std::int64_t{box.x} + box.width - 1, size.width),
                                  within(std::int64_t{box.y} + box.height - 1, size.height));
  if (is_empty(corners)) return;
  const auto add = [&](Layer layer) {
    layer.rect = intersection(layer.rect, whole(size));
    layer.canvas = box.image;
    if (is_empty(layer.rect) || (layer.thumbnail < 0 && byte_of(layer.colour, 3) == 0)) return;
    if (canvas.layer_count++ == 0) canvas.first_layer = static_cast<int>(job.layers.size());
    job.layers.push_back(layer);
  };
  // The pixels that are more than `margin` inside the corners.
  const auto inside = [&](int margin) {
    const Rect rect =
        grown({corners.x, corners.y, corners.width + 1, corners.height + 1}, -margin - 1, -margin - 1);
    return is_empty(rect) ? Rect{} : rect;
  };
  if (marking != Marking::Frames) {
    constexpr int kLeastBlurred = 3;
    if (std::min(box.width, box.height) < kLeastBlurred || box.extent < 1) return;
    return add(
        {.rect = corners, .thumbnail = job.thumbnails++, .reach = std::min(box.extent / 2, kThumbnailSide)});
  }
  add({.rect = inside(0), .colour = box.extent == -1 ? box.frame : box.fill});
  if (const int thickness = std::min(box.extent, kMaxCoordinate); thickness > 0)
    add({.rect = inside(-(thickness + 1) / 2), .hole = inside(thickness / 2), .colour = box.frame});
}

}  // namespace

void copy(const Tensor& to, const Tensor& from, const Stream& stream) {
  Submission submission("copy", stream);
  add_copy(submission, to, from);
  submission.submit();
}

bool overlap(const Tensor& one, const Tensor& other) {
  const Extent a = extent_of(one);
  const Extent b = extent_of(other);
  return a.first < b.first + b.bytes && b.first < a.first + a.bytes;
}

bool convert_yuv(const Tensor& to, const Tensor& from, const ops::cvcuda::ToYuv& op, bool to_yuv,
                 const Stream& stream) {
  const Tensor& colours = to_yuv ? from : to;
  const Tensor& yuv = to_yuv ? to : from;
  if (!suit_one_pass(to, from) || !is_convertible(colours.shape(), yuv.shape(), op, to_yuv)) return false;
  Submission submission("cvtcolor", stream);
  submission.write(to);
  submission.read(from);
  const std::vector<Plane> of_colours = submission.planes(colours, {-1, -1, -1}, 1);
  const std::vector<Plane> of_yuv = submission.planes(yuv, {-1, -1, -1}, 1);
  for (std::size_t i = 0; i < of_yuv.size(); ++i)
    submission.job.conversions.push_back({of_colours[i], of_yuv[i], op, to_yuv});
  submission.submit();
  return true;
}

bool equalise(const Tensor& to, const Tensor& from, Size grid, std::uint32_t limit, const Stream& stream) {
  const Shape& shape = from.shape();
  if (!suit_one_pass(to, from) || to.shape() != shape || shape[3] != 1 ||
      shape[2] % Equalisation::kSide != 0 || is_empty(whole(grid)) ||
      area(whole(grid)) > ops::opencv::ClaheLevels::kMostTiles || grid.width >= shape[2] ||
      grid.height >= shape[1])
    return false;
  Submission submission("clahe", stream);
  submission.write(to);
  submission.read(from);
  const std::vector<Plane> sources = submission.planes(from, {-1, -1, -1}, 1);
  const std::vector<Plane> targets = submission.planes(to, {-1, -1, -1}, 1);
  Equalisation item;
  item.levels.grid = item.blend.grid = grid;
  item.levels.limit = limit;
  item.blend.tile[0] = static_cast<float>(divide_up(sources[0].size.width, grid.width));
  item.blend.tile[1] = static_cast<float>(divide_up(sources[0].size.height, grid.height));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    item.from = sources[i], item.to = targets[i];
    submission.job.equalisations.push_back(item);
  }
  submission.submit();
  return true;
}

bool distort(const Tensor& to, const Tensor& from, std::span<const int> qualities, const Stream& stream) {
  const Shape& shape = from.shape();
  if (!suit_one_pass(to, from) || to.shape() != shape || (shape[3] != 1 && shape[3] != 3) ||
      shape[2] % Distortion::kSide != 0 || std::max(shape[1], shape[2]) > kLongestJpegSide ||
      std::ssize(qualities) != shape[0] ||
      !std::ranges::all_of(qualities, [](int quality) { return quality >= 1 && quality <= 100; }))
    return false;
  Submission submission("jpeg_compression_distortion", stream);
  submission.write(to);
  submission.read(from);
  const std::vector<Plane> sources = submission.planes(from, {-1, -1, -1}, 1);
  const std::vector<Plane> targets = submission.planes(to, {-1, -1, -1}, 1);
  for (std::size_t i = 0; i < sources.size(); ++i)
    submission.job.distortions.push_back({sources[i], targets[i], qualities[i]});
  submission.submit();
  return true;
}

bool filter_jointly(const Tensor& to, const Tensor& from, const Tensor& guide,
                    std::span<const BilateralWeights> weights, Border border, const Stream& stream) {
  const Shape& shape = from.shape();
  const auto fits = [](const BilateralWeights& one) {
    return std::get<0>(one) >= 0 && std::get<0>(one) <= Bilateral::kMostRadius;
  };
  if (!suit_one_pass(to, from) || !suit_one_pass(to, guide) || to.shape() != shape ||
      guide.shape() != shape || shape[3] == 2 || shape[3] > kMaxChannels || shape[2] % kQuad != 0 ||
      std::ssize(weights) != shape[0] || !std::ranges::all_of(weights, fits))
    return false;
  Submission submission("joint_bilateral_filter", stream);
  submission.write(to);
  submission.read(from);
  submission.read(guide);
  const std::vector<Plane> sources = submission.planes(from, {-1, -1, -1}, 1);
  const std::vector<Plane> guides = submission.planes(guide, {-1, -1, -1}, 1);
  const std::vector<Plane> targets = submission.planes(to, {-1, -1, -1}, 1);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    ops::cvcuda::JointBilateral op;
    int radius = 0;
    std::tie(radius, op.space_falloff, op.colour_falloff) = weights[i];
    op.window = {2 * radius + 1, 2 * radius + 1};
    submission.job.bilaterals.push_back({sources[i], guides[i], targets[i], op, border});
  }
  submission.submit();
  return true;
}

void count_levels(const Tensor& counts, const Tensor& images, const std::optional<Tensor>& masks,
                  const Stream& stream) {
  Submission submission("histogram", stream);
  submission.write(counts);
  submission.read(images);
  const std::vector<Plane> planes = submission.planes(images, {-1, -1, -1}, 1);
  const Shape& shape = images.shape();
  const std::vector<Plane> rows = submission.planes(counts, {shape[0], 1, Histogram::kLevels}, 4);
  std::vector<Plane> masking(planes.size());
  if (masks) {
    submission.read(*masks);
    masking = submission.planes(*masks, {shape[0], shape[1], shape[2]}, 1);
  }
  for (std::size_t i = 0; i < planes.size(); ++i)
    submission.job.histograms.push_back({planes[i], masking[i], rows[i]});
  submission.submit();
}

void find_extremes(const ExtremeResults& least, const ExtremeResults& greatest,
                   std::span<const Tensor> images, const Stream& stream) {
  Submission submission("min_max_loc", stream);
  std::vector<Extremes>& items = submission.job.extremes;
  const DType dtype = images.empty() ? DType::UInt8 : images[0].dtype();
  const Extremes::Kind kind = kind_of(dtype);
  const int value_bytes = size_of(dtype);
  for (const Tensor& tensor : images) {
    submission.read(tensor);
    for (const Plane& plane : submission.planes(tensor, {-1, -1, -1}, value_bytes)) {
      if (is_empty(whole(plane.size))) refuse("min_max_loc: an image is empty");
      items.push_back({plane, kind, value_bytes, {}});
    }
  }
  for (int side = 0; side < 2; ++side) {
    const ExtremeResults& results = side == 0 ? least : greatest;
    if (!results) continue;
    const auto written = [&](const Tensor& tensor, std::int64_t rows, std::int64_t columns, int bytes) {
      submission.write(tensor);
      return submission.planes(tensor, {std::ssize(items), rows, columns}, bytes);
    };
    const int result_bytes = size_of(type_of_extremes(dtype));
    const std::vector<Plane> values = written(std::get<0>(*results), 1, 1, result_bytes);
    const std::vector<Plane> places = written(std::get<1>(*results), -1, 2, 4);
    const std::vector<Plane> counts = written(std::get<2>(*results), 1, 1, 4);
    for (std::size_t i = 0; i < items.size(); ++i) items[i].sides[side] = {values[i], places[i], counts[i]};
  }
  if (least || greatest) submission.submit();
}

std::vector<Tensor> new_extremes(bool least, bool greatest, std::span<const Tensor> images, std::int64_t room,
                                 const Stream& stream) {
  if (images.empty()) refuse("min_max_loc: there are no images");
  std::int64_t count = 0;
  for (const Tensor& tensor : images) count += tensor.shape().at(0);
  // Allocating costs more than the kernels do. The places lie apart, so that a kept value does not keep them.
  const std::int64_t sides = int{least} + int{greatest};
  const Tensor numbers = Tensor::empty({2 * sides, count}, DType::Int64, images[0].device());
  const Tensor places = Tensor::empty({sides, count, room, 2}, DType::Int32, images[0].device());
  const auto part = [](const Tensor& all, std::int64_t index, Shape shape, DType dtype) {
    const auto offset = static_cast<std::size_t>(index * all.strides()[0] * size_of(all.dtype()));
    return TensorAccess::make(TensorAccess::storage(all), offset, std::move(shape), {}, dtype);
  };
  const DType dtype = type_of_extremes(images[0].dtype());
  std::vector<Tensor> made;
  ExtremeResults results[2];
  for (std::int64_t i = 0; i < sides; ++i) {
    const Tensor own_places = part(places, i, {count, room, 2}, DType::Int32);
    results[least ? i : 1].emplace(part(numbers, 2 * i, {count, 1, 1}, dtype), own_places,
                                   part(numbers, 2 * i + 1, {count, 1, 1}, DType::Int32));
    made.insert(made.end(), {part(numbers, 2 * i, {count, 1}, dtype), own_places,
                             part(numbers, 2 * i + 1, {count, 1}, DType::Int32)});
  }
  find_extremes(results[0], results[1], images, stream);
  return made;
}

void suppress(const Tensor& kept, const Tensor& boxes, const Tensor& scores, float least_score,
              float most_overlap, const Stream& stream) {
  Submission submission("nms", stream);
  submission.write(kept);
  submission.read(boxes);
  submission.read(scores);
  const std::vector<Plane> of_boxes = submission.planes(boxes, {-1, -1, 4}, 2);
  const std::array<std::int64_t, 3> one_each = {boxes.shape()[0], boxes.shape()[1], 1};
  const std::vector<Plane> of_scores = submission.planes(scores, one_each, 4);
  const std::vector<Plane> of_kept = submission.planes(kept, one_each, 1);
  for (std::size_t i = 0; i < of_boxes.size(); ++i)
    submission.job.suppressions.push_back({of_boxes[i], of_scores[i], of_kept[i], least_score, most_overlap});
  submission.submit();
}

void mark_boxes(const Tensor& images, const Tensor& from, std::span<const MarkedBox> boxes, Marking marking,
                const Stream& stream) {
  const std::string_view name = marking == Marking::Frames ? "bndbox" : "boxblur";
  Submission submission(name, stream);
  const Shape& shape = images.shape();
  if (shape.size() != 4 || shape[3] < 3 || shape[3] > 4)
    refuse("{}: the images' NHWC shape is ({}), but they must have 3 or 4 channels", name, listed(shape));
  add_copy(submission, images, from);
  for (const Plane& plane : submission.planes(images, {-1, -1, -1}, 1))
    submission.job.canvases.push_back({plane, images.dtype() == DType::Int8, 0, 0});
  std::int32_t last = 0;
  for (const MarkedBox& box : boxes) {
    if (box.image < std::exchange(last, box.image) || box.image >= shape[0])
      refuse("{}: the boxes must be in the order of the {} images", name, shape[0]);
    add_layers(submission.job, box, marking);
  }
  submission.submit();
}

}  // namespace headrace::direct
