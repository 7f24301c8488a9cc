// Sharing the loads of one part of a batch among the decoders.
#pragma once

#include "backend/cuda/decode/decoders.hpp"

namespace headrace::cuda {

class PartDecoding {
 public:
  /// Starts the work on the host. `early` may be null.
  PartDecoding(const Decoders& decoders, Plan& plan, std::span<const Task> tasks, Staging& staging,
               const EarlyStaging* early, PageLocks& locks);

  /// Decoding's method, for a part that has only one decoding.
  bool suppose_none_refused();
  /// Waits for that work. The stages that depend on a bad file are abandoned, and listed in `failures`. The
  /// part needs `other_bytes` of scratch memory besides the decoders'.
  void finish_on_host(std::size_t other_bytes, std::vector<Failure>& failures);
  std::size_t scratch_bytes() const;
  /// Owns the files of the loads that are `locked`. Null if there are none.
  std::shared_ptr<void> files_read_in_place() const { return locked_files_; }

  bool has_statuses() const { return has_statuses_; }
  /// Lists the outputs whose loads were given up through their status. If there are statuses, the decoders'
  /// launches must have ended.
  void conclude(std::vector<Failure>& failures);

  /// In the order of the stages.
  std::vector<Load> loads;
  /// One for each decoder that has loads, in the decoders' order.
  std::vector<std::unique_ptr<Decoding>> decodings;

 private:
  void find_locked_files(PageLocks& locks);
  void give_statuses();
  Decoding* start(std::size_t decoder);
  void pass_refusals_to_host(std::size_t other_bytes, std::vector<Failure>& failures);
  void fail(const Load& load, const std::string& reason, bool past_limit, std::vector<Failure>& failures);

  const Decoders& decoders_;
  Plan& plan_;
  Staging& staging_;
  const EarlyStaging* early_;
  std::shared_ptr<std::vector<std::shared_ptr<const void>>> locked_files_;
  Decoding* on_host_ = nullptr;
  bool has_statuses_ = false;
};

}  // namespace headrace::cuda
