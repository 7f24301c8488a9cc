// Memory that one process fills and another reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "core/process.hpp"

namespace headrace {

/// Hands out blocks of a shared-memory file, which grows when none that is free fits.
///
/// Only one process may allocate. Freed blocks keep their pages, so a steady load causes no page faults.
class Arena : public std::enable_shared_from_this<Arena> {
 public:
  using Block = std::shared_ptr<std::uint8_t[]>;

  /// Takes over the descriptor, and leaves the first `reserved` bytes, whole pages, to the caller.
  /// Throws std::system_error.
  Arena(int descriptor, std::size_t reserved, std::size_t most_bytes);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// All the addresses that the file can ever have.
  std::span<std::uint8_t> memory() const { return memory_; }

  int descriptor() const { return descriptor_; }
  /// Keeps `object` until the arena ends.
  void keep(std::shared_ptr<void> object) const;

  /// Null where memory is short.
  Block allocate(std::size_t size);

  /// As `allocate`, for bytes that users' code may keep for any time, and pass on to a forked child.
  /// Null also where a quarter of the file's greatest size is in use, or after a fork.
  Block allocate_lasting(std::size_t size);

  /// Makes the calling process the one that allocates.
  void adopt();

 private:
  Block take(std::size_t size, bool lasting);
  bool grow(std::size_t size);
  void add_gap(std::size_t offset, std::size_t size);
  std::size_t remove_gap(std::size_t offset);

  std::span<std::uint8_t> memory_;
  int descriptor_;
  unsigned depth_ = fork_depth();
  unsigned forks_ = fork_count();

  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<void>> kept_;
  std::size_t end_;
  std::size_t in_use_ = 0;
  /// The free blocks, from offset to size. Adjacent blocks are merged.
  std::map<std::size_t, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_size_;  // Size and offset.
};

}  // namespace headrace
