// The interface of the CUDA back end's decoders. Each implements it in its own folder, and decoders.cpp lists
// them.
//
// A load is a stage that makes a region of a source that is not yet on the GPU. It goes to the first decoder
// that takes its source. The last decoder is the host's, which takes everything and uploads pixels.
//
// A decoder that states a cost is optional. It gets a load only where that ends the batch sooner, and its
// kernels may give a load up through its status.
#pragma once

#include <functional>

#include "backend/backend.hpp"
#include "backend/cuda/commands.hpp"
#include "backend/cuda/decode/routes.hpp"
#include "backend/cuda/memory/page_locks.hpp"
#include "backend/cuda/memory/scratch_cursor.hpp"
#include "backend/cuda/memory/staging.hpp"

namespace headrace::cuda {

inline const Source& source_of(const Stage& load) { return *std::get<LoadWork>(load.work).source; }

class Decoding;

struct Load {
  const Task* task;
  const Stage* stage;
  /// Its decoder's place in the list of decoders.
  std::size_t decoder;
  Decoding* decoding = nullptr;
  /// Its place among the loads that Decoder::stage() was given.
  std::size_t index = 0;
  /// How many loads of its part have other decoders.
  std::size_t others = 0;
  /// A decoder that gives a load up after a closer look says why, as in "its scan is irregular". The host's
  /// decoder then tries it. A load that the host's decoder refuses has failed.
  std::optional<std::string> refusal = std::nullopt;
  /// For an optional decoder: a zero in page-locked memory, which the GPU reaches at the same address. If the
  /// host or a kernel of Decoding::launch() stores anything else there, the load's pixels may be anything.
  /// All that depends on them is then made again, with the host's decoder.
  std::uint32_t* status = nullptr;
  /// Set for a surveyed file that the GPU can fetch from where it lies. It stays there until the part is
  /// done.
  const LockedView* locked = nullptr;
};

/// One decoder's work on one part of a batch. One thread calls the methods, in the order below, with the
/// context current.
class Decoding {
 public:
  virtual ~Decoding() = default;

  /// A decoder that has all of a part's loads may be laid out before its work on the host has ended. If it
  /// agrees here, finish_on_host() and start() are left out, and upload_while_staging() follows the launches.
  /// Its methods may still be called again, from finish_on_host() on.
  virtual bool suppose_none_refused() { return false; }

  /// Takes part in the work on the host, and queues what upload() has left out, as that gets ready. False if
  /// a load must be refused.
  virtual bool upload_while_staging(CUstream /*stream*/) { return false; }

  /// Waits for the work on the host. No load may be refused after this.
  virtual void finish_on_host() = 0;

  /// All that the next methods will take from their cursor.
  virtual std::size_t scratch_bytes() const = 0;

  /// Whether start() queues work that takes long and leaves the GPU nearly idle. That work then runs beside
  /// the other decoders', and only the launches from launch_stores() on wait for it.
  virtual bool is_lengthy() const { return false; }

  /// Queues copies and launches that need nothing of the rest of the part, before anything else.
  virtual void start(ScratchCursor& /*cursor*/, Kernels& /*kernels*/, CUstream /*stream*/) {}

  /// Queues the copies from page-locked memory on the lane's stream.
  virtual void upload(ScratchCursor& /*cursor*/, CUstream /*stream*/) {}

  /// Prepares a load that was not refused. The decoder either says where the pixels will be, and the back end
  /// copies them to `store`, or says nothing, and writes to `store` itself in launch_stores().
  virtual std::optional<View> place(const Load& load, const Store& store, ScratchCursor& cursor) = 0;

  /// Adds the launches that touch only the decoder's own memory.
  virtual void launch(Commands& /*commands*/, ScratchCursor& /*cursor*/) {}

  /// Adds the launches that write to stores. It is called for the loads that later stages read, and then for
  /// those that are results (see Stage::result), which must wait for the caller's stream.
  virtual void launch_stores(Commands& /*commands*/, bool /*results*/) {}
};

/// A decoder in one CUDA context. Many threads call it at once.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// The most scratch memory that a load needs for its upload and its decoding.
  virtual std::size_t scratch_bytes(const Stage& load) const = 0;
  /// The most that a part needs besides, whatever its loads.
  virtual std::size_t part_overhead() const { return 0; }
  /// The most that a load adds to the part's Commands.
  virtual std::size_t item_bytes() const { return 0; }

  /// Gives back the GPU memory that it only keeps for reuse. The context is current.
  virtual void release_idle() {}

  /// May begin to stage a large job's sources while the job is still being planned. Calling `memory` may wait
  /// for the GPU, and gives a buffer that lasts for the whole job.
  virtual std::unique_ptr<HeadStart> start_on(std::span<const Source* const> /*sources*/,
                                              const std::function<PinnedBuffer&()>& /*memory*/) {
    return nullptr;
  }

  /// Starts to fill `memory` with what the GPU needs for a part's loads, on the pool's threads. There is at
  /// least one load, and the loads outlive the result, though the list does not. `head_start` is null or
  /// what start_on() gave, and may lack some of the sources.
  virtual std::unique_ptr<Decoding> stage(std::span<Load* const> loads, PinnedBuffer& memory,
                                          HeadStart* head_start) = 0;
};

/// What a decoder's folder gives to the list.
struct DecoderType {
  /// It runs several times for each image, so it should read only what opening the file has found.
  bool (*takes)(const Source& source);
  /// Makes the decoder for a context on this GPU.
  std::unique_ptr<Decoder> (*make)(int ordinal);
  /// Null unless the decoder is optional.
  Cost (*cost)(const Stage& load) = nullptr;
  /// An optional decoder without this gets no statuses. The call does not wait for its kernels, and its loads
  /// share their parts with baseline JPEG's.
  bool may_give_up = true;
};

inline void copy_to_gpu(Address to, const std::uint8_t* from, std::size_t bytes, CUstream stream) {
  if (bytes > 0) check(driver().cuMemcpyHtoDAsync(to, from, bytes, stream), "upload a batch");
}

}  // namespace headrace::cuda
