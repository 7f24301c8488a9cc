// Everything that the simulated driver remembers, and the frame in which each call runs.
#pragma once

#include <cuda.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "emulator/emulator.hpp"
#include "machine.hpp"

namespace sim {

inline constexpr int kMaxBlockThreads = 1024;
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kMaxSharedBytes = 64 << 10;

struct Context;

struct Capture {
  CUstreamCaptureMode mode;
  std::thread::id thread;
  bool invalid = false;
};

/// The numbers of a test's slow works.
using Works = std::set<long>;

struct Stream {
  Context* context;  // For a stream of a green context, the primary one.
  bool blocking = false;
  Context* green = nullptr;
  Works follows{};
  std::shared_ptr<Capture> capture{};
};

struct Event {
  Context* context;
  Works follows{};
  std::shared_ptr<Capture> capture{};
};

/// A context's handle is its address. As on real hardware, a later context may get the same handle.
struct Context {
  CUdevice device = 0;
  bool primary = false;
  bool alive = false;
  int retained = 0;
  unsigned long long id = 0;
  std::set<const Context*> peers;
  Context* part_of = nullptr;                         // Only for a green context.
  std::map<std::thread::id, Stream> default_streams;  // That of no thread is the legacy stream.

  const Gpu& gpu() const;
  std::string describe() const;
  CUcontext handle() { return reinterpret_cast<CUcontext>(this); }
};

struct Function {
  Context* context;
  CUmodule module;
  emulator::Kernel kernel;
  int dynamic_shared_limit = kDefaultSharedBytes;
};

struct Module {
  Context* context;
  std::map<std::string, CUfunction> functions;
};

/// Memory from cuMemCreate: a memfd, shared by its handle and its mappings.
struct PhysicalMemory {
  int file = -1;
  size_t size = 0;
  CUdevice device = 0;
  bool exportable = false;
  bool imported = false;

  PhysicalMemory() = default;
  PhysicalMemory(const PhysicalMemory&) = delete;
  PhysicalMemory& operator=(const PhysicalMemory&) = delete;
  ~PhysicalMemory();
};

struct Allocation {
  enum class Kind : std::uint8_t { kDevice, kPinned, kMapped };

  Kind kind;
  CUdeviceptr start;
  size_t size;
  CUdevice device;
  Context* context = nullptr;                  // Mapped memory has none.
  std::shared_ptr<PhysicalMemory> physical{};  // Only for mapped memory.
  std::set<CUdevice> accessible_from{};        // Only for mapped memory.
  bool is_callers = false;                     // From cuMemHostRegister.
};

struct State {
  std::mutex mutex;
  std::atomic<bool> initialized = false;
  std::atomic<bool> forked = false;
  bool execute = false;
  std::vector<const Gpu*> visible;  // By ordinal.

  std::list<Context> contexts;
  std::map<CUstream, Stream> streams;
  std::map<CUevent, Event> events;
  std::map<CUmodule, Module> modules;
  std::map<CUfunction, Function> functions;
  std::map<CUdeviceptr, Allocation> allocations;
  std::map<CUdeviceptr, size_t> reservations;
  std::map<CUmemGenericAllocationHandle, std::shared_ptr<PhysicalMemory>> physical;
  std::uintptr_t last_handle = 0x5100'0000'0000;
  std::map<long, const Context*> pending;  // Slow works that the host has not waited for.
  Works last_launch_follows;

  std::map<int, long> contexts_created;  // By physical index, as are the next two.
  std::map<int, long> launches;
  std::map<int, size_t> bytes_allocated;
  long direct_peer_copies = 0;
  long staged_peer_copies = 0;
  long rejected_calls = 0;
  std::string last_rejection;
};

State& state();

/// Thrown inside `call` for a mistake by the caller.
struct Rejection {
  CUresult code;
  std::string reason;
};

inline void require(bool condition, CUresult code, const char* reason) {
  if (!condition) throw Rejection{code, reason};
}

/// The place where a call puts a result.
template <class T>
T& output(T* pointer) {
  require(pointer != nullptr, CUDA_ERROR_INVALID_VALUE, "the pointer for the result is null");
  return *pointer;
}

/// Counts a rejected call and returns its code.
CUresult record(const char* function, const Rejection& rejection);

/// Runs `body` under the lock. It may return a code for an outcome that is no mistake, such as full memory.
template <class Body>
CUresult call(const char* function, Body body) {
  if (!state().initialized) return CUDA_ERROR_NOT_INITIALIZED;
  const std::lock_guard lock(state().mutex);
  try {
    require(!state().forked, CUDA_ERROR_NOT_INITIALIZED, "the process was forked after cuInit");
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return CUDA_SUCCESS;
    } else {
      return body();
    }
  } catch (const Rejection& rejection) {
    return record(function, rejection);
  }
}

/// Stores `value` under a handle that was never used before.
template <class Handle, class Value>
Handle add(std::map<Handle, Value>& table, Value value) {
  const auto handle = std::bit_cast<Handle>(state().last_handle += 16);
  table.emplace(handle, std::move(value));
  return handle;
}

template <class Handle, class Value>
Value& find(std::map<Handle, Value>& table, const Handle& handle, const char* kind,
            CUresult code = CUDA_ERROR_INVALID_HANDLE) {
  const auto found = table.find(handle);
  if (found == table.end()) throw Rejection{code, std::string("unknown or destroyed ") + kind};
  return found->second;
}

inline void* host_address(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

const Gpu& find_gpu(CUdevice device);
Context& find_context(CUcontext handle);
Context& current_context();

inline bool is_legacy(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }

/// The default streams are those of the current context.
Stream& find_stream(CUstream handle);
/// The same, for a call that queues work on it or waits for it.
Stream& use_stream(CUstream handle);

/// Ends the context's slow works, as waiting for all of it does.
void finish_work_of(const Context& context);

// These four reject a call that conflicts with a graph capture, and invalidate the capture.

/// For what cuda.h calls potentially unsafe, which the modes of the thread and the capture may forbid.
void check_unsafe_call();
void check_use_of_whole(const Context& context);
void check_use_of_legacy(const Context& context);
void check_outside_capture(const std::shared_ptr<Capture>& capture, CUresult code);

/// Rejects the call unless `thing` and `place`, which belong to these contexts, belong to the same.
void require_same(const char* thing, const Context& owner, const char* place, const Context& other);

/// The allocation that holds this address, or null.
Allocation* allocation_at(CUdeviceptr address);

/// Rejects the call with `code` unless kernels of this context can reach the allocation.
void require_reachable(const Allocation& allocation, const Context& context, CUresult code);

/// Counts `size` more bytes as in use on the device; false if they do not fit.
bool claim_memory(CUdevice device, size_t size);

/// Fills fresh memory, so that code which relies on zeros fails.
void fill_with_junk(void* memory, size_t size);

void free_memory_of(const Context& context);

}  // namespace sim
