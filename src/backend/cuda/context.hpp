// The one owner of everything that we hold in a CUDA context. There is no other CUDA state.
#pragma once

#include "backend/backend.hpp"
#include "backend/cuda/decode/decoders.hpp"
#include "backend/cuda/kernels.hpp"
#include "backend/cuda/memory/deferred_release.hpp"
#include "backend/cuda/memory/lanes.hpp"
#include "backend/cuda/memory/page_locks.hpp"
#include "backend/cuda/memory/staging.hpp"

namespace headrace::cuda {

class Encoding;
class Part;

/// Every method makes the context current, and restores the caller's.
class Context final : public Backend {
 public:
  /// The owner for a device. It lives as long as the process.
  static Context& of(const Device& device);

  Context(const Device& device, CUcontext handle, unsigned long long id);

  Handles& handles() { return handles_; }
  DeferredRelease& deferred_release() { return deferred_; }

  std::shared_ptr<Storage> allocate(std::size_t bytes, const Stream& stream) override;
  std::shared_ptr<Storage> adopt(Address address, std::shared_ptr<void> owner, const Stream& stream) override;
  void copy(const std::shared_ptr<Storage>& from, Address address, const std::shared_ptr<Storage>& to,
            std::size_t bytes, const Stream& stream) override;
  void make_ready_on(Storage& storage, const Stream& stream) override;
  void wait_until_ready(Storage& storage) override;
  MemoryInfo memory() override;
  void empty_cache() override;
  JobLimits limits(std::size_t output_count) override;
  bool runs_last(const Source& source) const override;
  bool choose_routes(Plan& plan) const override { return Decoders::choose_routes(plan); }
  std::unique_ptr<HeadStart> start_on(std::span<const Source* const> sources) override;
  std::size_t scratch_needed(const Plan& plan, const Task& task) override;
  std::vector<Failure> run(Job& job) override;
  void run_direct(const DirectJob& job) override;
  bool encodes(const Raster& raster, const JpegOptions& options) const override;
  std::size_t encode(const EncodeJob& job) override;

  void synchronize(CUstream stream);

 private:
  bool queue_part(const Job& job, Part& part, bool while_staging, const Event& caller,
                  std::vector<Event>& ends);
  bool lay_out_while_staging(Part& part, Lane& lane, std::unique_lock<std::mutex>& lock);
  void run_encoding(const EncodeJob& job, Encoding& encoding, const Event& caller);
  void wait_for(const Storages& storages, CUstream stream);
  Event finish(const Storages& reads, const Storages& writes, const std::shared_ptr<UserStream>& stream,
               const std::vector<Event>& ends);
  GpuStorage& own(Storage& storage);
  void reach(const GpuStorage& storage);
  void hold_until(const Event& done, const std::shared_ptr<UserStream>& stream,
                  const std::shared_ptr<Storage>& storage);
  static void order_after(GpuStorage& storage, Handles& consumer, const Stream& stream);

  Device device_;
  Decoders decoders_;
  Handles handles_;
  Memory memory_;
  StagingPool staging_;

  /// Held while a part is queued, which is short. The host's share of a part runs outside it.
  std::mutex queue_mutex_;
  Lanes lanes_;
  Kernels kernels_;

  DeferredRelease deferred_;
  PageLocks page_locks_{handles_, deferred_};
};

}  // namespace headrace::cuda
