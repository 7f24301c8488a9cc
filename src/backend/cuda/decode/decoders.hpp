// The ordered list of one context's decoders.
#pragma once

#include "backend/cuda/decode/decoder.hpp"

namespace headrace::cuda {

/// What the decoders began while a job was planned.
struct EarlyStaging final : HeadStart {
  /// The job's first part uses the rest of it.
  std::shared_ptr<Staging> staging;
  /// One for each decoder, which may be null.
  std::vector<std::unique_ptr<HeadStart>> head_starts;
};

class Decoders {
 public:
  explicit Decoders(int ordinal);

  std::size_t size() const { return decoders_.size(); }
  Decoder& operator[](std::size_t index) const { return *decoders_[index]; }
  /// The index of the host's decoder.
  std::size_t host() const { return size() - 1; }
  /// The index of the decoder that gets this load.
  std::size_t choose(const Stage& load) const;
  static bool is_optional(std::size_t decoder);
  static bool may_give_up(std::size_t decoder);
  /// See Backend's methods of these names.
  static bool runs_last(const Source& source);
  static bool choose_routes(Plan& plan);
  /// Adds the loads that were not given up to decoded_loads().
  static void count(std::span<const Load> loads);

  /// These three are Decoder's methods, over the whole list.
  std::size_t scratch_bytes(const Stage& load) const;
  std::size_t part_overhead() const;
  std::size_t item_bytes() const { return item_bytes_; }

  /// Null unless some decoder has begun. The context must be current.
  std::unique_ptr<EarlyStaging> start_on(std::span<const Source* const> sources, StagingPool& pool) const;

 private:
  std::vector<std::unique_ptr<Decoder>> decoders_;
  std::size_t item_bytes_ = 0;
};

}  // namespace headrace::cuda
