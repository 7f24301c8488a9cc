// A batch as one flat array of nodes, on its way through memory that two processes of one build share.
//
// The array holds each node's format and operation as they lie in memory, and each file's parsed header. So
// the reader parses and checks nothing, and only turns indices into pointers. This form is never stored.
#pragma once

#include <optional>
#include <vector>

#include "graph/serialise.hpp"
#include "graph/walk.hpp"

namespace headrace {

/// A batch that is ready to be written. The batch must outlive it.
class FlatBatch {
 public:
  /// Files that lie in `shared` are left there.
  FlatBatch(const Batch& batch, std::span<const std::uint8_t> shared);

  std::size_t size() const { return size_; }
  /// `out` is `size()` bytes of the shared memory, aligned to 16.
  void write(std::uint8_t* out) const;
  /// The files that were left, which must be kept until they have been read.
  const std::vector<SharedBytes>& lent() const { return lent_; }

  struct Counts {
    std::size_t nodes, files, images, rank, stored_bytes;
  };

 private:
  bool is_shared(std::span<const std::uint8_t> bytes) const;

  const Batch& batch_;
  std::span<const std::uint8_t> shared_;
  NodeList list_;
  std::vector<int> images_;
  std::vector<SharedBytes> lent_;
  /// The sources that are no files travel in the stored form.
  std::optional<Packed> stored_;
  Counts counts_ = {};
  std::size_t size_ = 0;
};

/// Reads what a FlatBatch wrote at `offset` of `shared`. All its nodes are one allocation. Only the sources'
/// bytes stay in the shared memory, and they keep its owner.
Batch read_flat(const SharedBytes& shared, std::size_t offset);

}  // namespace headrace
