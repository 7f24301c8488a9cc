// Batches as bytes, for pickles and for the way from a worker process.
//
// Format 1, little-endian, with no padding but what is stated:
//
//   "HRB" 1, u64 length of the graph, the graph, then each blob at the next multiple of 16
//   graph:     u32 rank, i64 shape[rank], u32 node count, the nodes, u32 node of each image
//   node:      u8 kind, then for kind
//     0 file      text name, u64 blob length
//     1 pixels    text name, u64 blob length, i32 height, width, mode, dtype; the blob is HWC
//     2 stand-in  text name, text reason
//     3 operation u32 input node, u16 position in Op, u16 length, its fields() in order
//     4 binary    u32 other node, and then as 3
//     5 indices   text name, text RGB palette, text alphas, and then as 1 after its name
//   255 lent      text name, u64 offset, u64 length of a file in shared memory; this is never stored
//   text:      u32 length, bytes
//
// A later release may append fields to an operation; those that are missing keep their defaults.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/node.hpp"
#include "headrace/batch.hpp"

namespace headrace {

/// A batch that is ready to be written. Shared sources and operations are written once.
class Packed {
 public:
  /// Files that lie in `shared`, which the reader can see too, are left there. Unless `named`, the
  /// sources' names are left out.
  explicit Packed(const Batch& batch, std::span<const std::uint8_t> shared = {}, bool named = true);

  std::size_t size() const { return size_; }
  void write(std::span<std::uint8_t> out) const;
  /// The files that were left, which must be kept until they have been read.
  const std::vector<SharedBytes>& lent() const { return lent_; }

 private:
  std::uint32_t add(const std::shared_ptr<const Node>& node);
  void add_source(const std::shared_ptr<const Node>& node);

  std::span<const std::uint8_t> shared_;
  bool named_;
  std::vector<std::uint8_t> graph_;
  std::vector<SharedBytes> blobs_;
  std::vector<SharedBytes> lent_;
  std::unordered_map<const Node*, std::uint32_t> numbers_;
  std::uint32_t count_ = 0;
  std::size_t size_ = 0;
};

/// Reads a batch whose sources point into `data`, or into `shared`, which `data.owner` must keep too.
/// Every argument is checked as when it was recorded.
Batch unpack(const SharedBytes& data, std::span<const std::uint8_t> shared = {});

}  // namespace headrace
