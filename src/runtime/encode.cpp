#include "runtime/encode.hpp"

#include <algorithm>

#include "core/trace.hpp"
#include "graph/node.hpp"
#include "runtime/devices.hpp"

namespace headrace {
namespace {

// An image's pixels, if they are on the device already.
const Tensor* pixels_on(const Device& device, const Image& image) {
  const Node& node = node_of(image);
  const Tensor* pixels = node.input ? nullptr : std::get_if<Tensor>(&node.source->content);
  return pixels != nullptr && pixels->device() == device ? pixels : nullptr;
}

Raster raster_of(const Tensor& pixels) {
  return {view_of(pixels), {static_cast<int>(pixels.shape()[1]), static_cast<int>(pixels.shape()[0])}};
}

// How many of the images have their pixels made together.
std::size_t next_run(std::span<const Image> images) {
  constexpr std::int64_t kMostPixelBytes = 256 << 20;
  std::int64_t room = std::min(kMostPixelBytes, get(Setting::MaxOutputBytes));
  const auto full = std::ranges::find_if(images, [&](const Image& image) {
    room -= round_up<std::int64_t>(area(whole(image.size())) * image.channels(), kScratchAlignment);
    return room < 0;
  });
  return std::max<std::size_t>(full - images.begin(), 1);
}

class RunEncoder {
 public:
  RunEncoder(const Device& device, const EncodeOptions& options, const FileSink& sink)
      : device_(device), options_(options), sink_(sink) {}

  // `first` is the index of the first image among the caller's.
  void encode(std::span<const Image> images, std::size_t first) {
    std::vector<Image> lazy;
    std::vector<std::size_t> places;
    std::vector<const Tensor*> pixels;
    for (const Image& image : images) {
      if (pixels.emplace_back(pixels_on(device_, image)) != nullptr) continue;
      lazy.push_back(image);
      places.push_back(pixels.size() - 1);
    }
    const std::vector<Tensor> made =
        lazy.empty() ? std::vector<Tensor>()
                     : compute(Batch(std::move(lazy)), {device_, options_.stream, std::nullopt,
                                                        Layout::ChannelsLast, OnError::Zeros});
    for (std::size_t i = 0; i < made.size(); ++i) {
      pixels[places[i]] = &made[i];
      for (const DecodeError& error : made[i].failures())
        failures.emplace_back(error.source(), error.reason(), static_cast<std::int64_t>(first + places[i]));
    }
    if (!failures.empty() && options_.on_error == OnError::Raise) throw DecodeError(failures.front());
    encode_tensors(pixels);
  }

  std::vector<DecodeError> failures;

 private:
  // An image that is too large for the device's encoder goes to the host's.
  void encode_tensors(std::span<const Tensor* const> pixels) {
    const Backend& backend = backend_of(device_);
    for (const Tensor* tensor : pixels) {
      if (const Raster raster = raster_of(*tensor); backend.encodes(raster, options_.jpeg)) {
        rasters_.push_back(raster);
        if (reads_.empty() || reads_.back() != TensorAccess::storage(*tensor))
          reads_.push_back(TensorAccess::storage(*tensor));
        continue;
      }
      flush();
      const Tensor copy = tensor->to(Device::cpu(), options_.stream);
      encode_jpeg_on_host(std::array{raster_of(copy)}, options_.jpeg, sink_);
    }
    flush();
  }

  void flush() {
    for (std::span<const Raster> left = rasters_; !left.empty();) {
      left = left.subspan(with_room_on(device_, [&] {
        return backend_of(device_).encode({left, options_.jpeg, reads_, options_.stream, sink_});
      }));
    }
    rasters_.clear();
    reads_.clear();
  }

  Device device_;
  const EncodeOptions& options_;
  const FileSink& sink_;
  /// The images that wait for the device's encoder, and their memory.
  std::vector<Raster> rasters_;
  Storages reads_;
};

}  // namespace

bool suits_jpeg(const Image& image) {
  const Format& format = node_of(image).format;
  const bool is_grey = format.channels() == 1 && (format.mode == Mode::L || format.mode == Mode::None);
  return format.dtype == DType::UInt8 && (is_grey || format.channels() == 3) &&
         !is_empty(whole(format.size)) && std::max(format.size.width, format.size.height) <= kLongestJpegSide;
}

std::vector<DecodeError> encode_jpeg(std::span<const Image> images, const EncodeOptions& options,
                                     const FileSink& sink) {
  const TraceRange range("headrace: encode");
  if (options.jpeg.quality < 1 || options.jpeg.quality > 100)
    refuse("encode: quality is {}, but must be 1 to 100", options.jpeg.quality);
  DeviceChoice choice("encode", options.device, options.stream);
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Node& node = node_of(images[i]);
    if (!suits_jpeg(images[i])) {
      refuse("encode: image {} is {} of {}x{}, but must be uint8 L or RGB with sides from 1 to {}", i,
             node.format.description(), node.format.size.width, node.format.size.height, kLongestJpegSide);
    }
    if (node.on_gpu != nullptr) choice.require(node.on_gpu->device(), fmt::format("image {}", i));
  }
  if (images.empty()) return {};
  RunEncoder encoder(choice.get(), options, sink);
  for (std::size_t first = 0, count = 0; first < images.size(); first += count) {
    count = next_run(images.subspan(first));
    encoder.encode(images.subspan(first, count), first);
  }
  return std::move(encoder.failures);
}

}  // namespace headrace
