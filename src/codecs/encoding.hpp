// What the JPEG encoders of all back ends take and give.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/view.hpp"
#include "headrace/geometry.hpp"

namespace headrace {

/// How many pixels share a sample of chroma, with Pillow's numbers: 4:4:4, 4:2:2 and 4:2:0.
enum class Subsampling : std::int32_t { None = 0, Across = 1, Both = 2 };

constexpr int kLongestJpegSide = 65500;

struct JpegOptions {
  /// From 1 to 100.
  int quality = 75;
  /// By default 4:2:0. For a grey image it changes one byte of the header.
  std::optional<Subsampling> subsampling = std::nullopt;
  /// Gives each file the Huffman codes that suit it best.
  bool optimize = false;
};

/// Grey or RGB pixels of uint8, with sides from 1 to kLongestJpegSide.
struct Raster {
  View view;
  Size size;
};

/// Gives the memory for the next files, which have these sizes. It is called on the caller's thread.
using FileSink = std::function<std::vector<std::uint8_t*>(std::span<const std::size_t> sizes)>;

/// Encodes rasters in host memory with libjpeg-turbo, on the pool's threads.
void encode_jpeg_on_host(std::span<const Raster> rasters, const JpegOptions& options, const FileSink& sink);

}  // namespace headrace
