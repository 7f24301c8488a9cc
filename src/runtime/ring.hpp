// The shared memory through which a loader's worker sends batches to the main process.
#pragma once

#include <optional>
#include <vector>

#include "codecs/files.hpp"
#include "core/arena.hpp"
#include "headrace/batch.hpp"

namespace headrace {

/// One process's end of a shared-memory file that carries batches.
///
/// The worker reads image files straight into it, so a batch only says where they lie. The file starts with a
/// flag for each batch on its way: the worker sets it, and keeps the batch's memory until the main process
/// has cleared it, which is when neither its images nor a GPU need the files. Nobody ever waits.
class Ring {
 public:
  static constexpr std::size_t kSlots = 4096;

  /// Where a batch lies, and its attachment after it.
  struct Place {
    std::size_t slot;
    std::size_t offset;
    std::size_t batch_bytes;
    std::size_t attached_bytes;
  };

  /// Takes over the descriptor of a file of `kSlots` zeros. Throws std::system_error.
  Ring(int descriptor, std::size_t most_bytes);

  /// Makes this process the worker, and has `read_file` use the ring from now on. The ring must then last as
  /// long as the process.
  void start_worker();
  /// Returns nothing where no slot is free or memory is short.
  std::optional<Place> send(const Batch& batch, std::span<const std::uint8_t> attached);
  /// Takes back the memory of the batches that are done with, and with `unread_too` of those never received.
  void reclaim(bool unread_too);

  /// The result points into the ring. Its sources keep their place there, and keep `owner` alive.
  std::pair<Batch, SharedBytes> receive(const Place& place, std::shared_ptr<void> owner = nullptr) const;

 private:
  std::shared_ptr<Arena> arena_;
  std::vector<std::vector<SharedBytes>> held_;  // For each slot that has been used.
};

}  // namespace headrace
