// Each warp runs as far as it can before the next one starts, and within it each lane. That is the least
// forgiving order: a missing barrier gives a wrong result either in it or in its reverse.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>

#include "emulator/emulator.hpp"
#include "emulator/fiber.hpp"
#include "machine.hpp"

namespace sim::emulator {
namespace {

enum class Status : std::uint8_t { kReady, kAtWarp, kAtBlock, kReturned };

void run_threads();

struct Thread {
  Fiber fiber{run_threads};
  Status status = Status::kReturned;
  WarpOperation operation = WarpOperation::kSync;
  std::uint64_t value = 0;
};

struct Launch {
  std::mutex turn;
  std::vector<std::unique_ptr<Thread>> threads;
  const Kernel* kernel = nullptr;
  const void* parameter = nullptr;
  bool reversed = false;
  Exchange exchange{};
  int votes = 0;
};

// Never destroyed, since fibers are not.
Launch& launch = *new Launch;

Thread& running() { return *launch.threads[position.thread.x]; }

void wait_as(Status status) {
  Thread& thread = running();
  thread.status = status;
  thread.fiber.suspend();
}

// The life of a fiber: the thread with its index, in every block of every launch.
void run_threads() {
  for (;;) {
    launch.kernel->run(launch.parameter);
    wait_as(Status::kReturned);
  }
}

[[noreturn]] void fail(const char* problem) {
  std::fprintf(stderr, "emulator: %s, block %u, warp %u: %s\n", launch.kernel->name.c_str(), position.block.x,
               position.thread.x / kWarpSize, problem);
  std::abort();
}

unsigned in_order(unsigned step, unsigned count) { return launch.reversed ? count - 1 - step : step; }

// Completes the operation at which the lanes wait; false if none does.
bool release_warp(unsigned first, unsigned lanes) {
  const Thread* waiting = nullptr;
  bool at_block = false;
  launch.exchange.ballot = 0;
  launch.exchange.values.fill(kJunk * 0x0101'0101'0101'0101ULL);
  for (unsigned lane = 0; lane < lanes; ++lane) {
    Thread& thread = *launch.threads[first + lane];
    at_block |= thread.status == Status::kAtBlock;
    if (thread.status != Status::kAtWarp) continue;
    if (waiting != nullptr && waiting->operation != thread.operation) {
      fail("deadlock: lanes wait at different warp operations");
    }
    waiting = &thread;
    thread.status = Status::kReady;
    launch.exchange.values[lane] = thread.value;
    launch.exchange.ballot |= (thread.value != 0 ? 1U : 0U) << lane;
  }
  if (waiting != nullptr && at_block)
    fail("deadlock: some lanes wait for the warp and others at __syncthreads");
  return waiting != nullptr;
}

void run_warp(unsigned first, unsigned lanes) {
  do {
    for (unsigned step = 0; step < lanes; ++step) {
      position.thread.x = first + in_order(step, lanes);
      if (running().status == Status::kReady) running().fiber.resume();
    }
  } while (release_warp(first, lanes));
}

// Completes the barrier at which the threads wait; false if all have returned.
bool release_block(unsigned threads) {
  bool any = false;
  launch.votes = 0;
  for (unsigned index = 0; index < threads; ++index) {
    Thread& thread = *launch.threads[index];
    if (thread.status != Status::kAtBlock) continue;
    any = true;
    thread.status = Status::kReady;
    launch.votes += static_cast<int>(thread.value);
  }
  return any;
}

void run_block(unsigned threads) {
  const unsigned warps = (threads + kWarpSize - 1) / kWarpSize;
  for (unsigned index = 0; index < threads; ++index) launch.threads[index]->status = Status::kReady;
  do {
    for (unsigned step = 0; step < warps; ++step) {
      const unsigned first = in_order(step, warps) * kWarpSize;
      run_warp(first, std::min(kWarpSize, threads - first));
    }
  } while (release_block(threads));
}

}  // namespace

void execute(const Kernel& kernel, unsigned blocks, unsigned threads, size_t shared_bytes,
             const void* parameter) {
  const std::lock_guard lock(launch.turn);
  while (launch.threads.size() < threads) launch.threads.push_back(std::make_unique<Thread>());
  std::vector<unsigned char> shared(shared_bytes);
  launch.kernel = &kernel;
  launch.parameter = parameter;
  launch.reversed = setting("HEADRACE_SIM_REVERSE", 0) != 0;
  position.grid_size.x = blocks;
  position.block_size.x = threads;
  position.dynamic_shared = shared.data();
  for (unsigned step = 0; step < blocks; ++step) {
    position.block.x = in_order(step, blocks);
    if (shared_bytes > 0) std::memset(shared.data(), kJunk, shared_bytes);
    run_block(threads);
  }
}

const Exchange& meet_warp(WarpOperation operation, unsigned mask, std::uint64_t value) {
  if (mask != ~0U) fail("only full masks are emulated");
  running().operation = operation;
  running().value = value;
  wait_as(Status::kAtWarp);
  return launch.exchange;
}

int meet_block(bool vote) {
  running().value = vote ? 1 : 0;
  wait_as(Status::kAtBlock);
  return launch.votes;
}

}  // namespace sim::emulator
