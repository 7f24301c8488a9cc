// Batches as bytes, for pickles.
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
//     7 frame     text name, i32 packet, u32 number of its run, and for a new run u64 blob length
//   text:      u32 length, bytes
//
// A later release may append fields to an operation; those that are missing keep their defaults.
#pragma once

#include <map>
#include <vector>

#include "graph/node.hpp"
#include "headrace/batch.hpp"

namespace headrace {

/// A batch that is ready to be written. Shared sources and operations are written once.
class Packed {
 public:
  /// Unless `named`, the sources' names are left out.
  explicit Packed(const Batch& batch, bool named = true);

  std::size_t size() const { return size_; }
  void write(std::span<std::uint8_t> out) const;

 private:
  void add_source(const Node& node);

  bool named_;
  std::vector<std::uint8_t> graph_;
  std::vector<SharedBytes> blobs_;
  /// The number of each run of video packets, by its address.
  std::map<const std::uint8_t*, std::uint32_t> runs_;
  std::size_t size_ = 0;
};

/// Reads a batch whose sources point into `data`. Every argument is checked as when it was recorded.
Batch unpack(const SharedBytes& data);

}  // namespace headrace
