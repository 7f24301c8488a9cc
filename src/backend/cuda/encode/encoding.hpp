// The host's share of encoding JPEG files on a GPU.
#pragma once

#include "backend/cuda/kernels.hpp"
#include "backend/cuda/memory/lanes.hpp"
#include "backend/cuda/memory/staging.hpp"
#include "codecs/encoding.hpp"

namespace headrace::cuda {

/// Images that are encoded together, in one lane's scratch memory and with one set of launches.
class Encoding {
 public:
  /// Whether this image can be encoded in `scratch_bytes`, whatever its pixels.
  static bool fits(const Raster& raster, const JpegOptions& options, std::size_t scratch_bytes);

  /// Takes the first of `rasters`, and as many more as fit in `scratch_bytes`. Their scans get the room that
  /// those of photos need, or with `for_noise` the most that any can.
  Encoding(std::span<const Raster> rasters, const JpegOptions& options, bool for_noise,
           std::size_t scratch_bytes, Staging& staging);

  std::size_t count() const { return rasters_.size(); }
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  void queue(const Lane& lane, Kernels& kernels);

  /// Once the GPU has finished: writes the files, unless their scans lacked room.
  bool deliver(const FileSink& sink) const;

 private:
  std::span<const Raster> rasters_;
  JpegOptions options_;
  Staging& staging_;
  /// For each image and for the end, the number of earlier tiles.
  std::vector<std::size_t> first_tiles_ = {0};
  std::size_t pool_words_ = 0;
  std::size_t scratch_bytes_;
  /// Where the three parts of the download are.
  Address reports_ = 0;
  Address to_stuff_ = 0;
  Address scans_ = 0;
};

}  // namespace headrace::cuda
