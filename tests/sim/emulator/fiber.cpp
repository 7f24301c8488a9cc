#include "emulator/fiber.hpp"

#include <sys/mman.h>

#include <cstdlib>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
namespace {
void __sanitizer_start_switch_fiber(void** /*fake_stack*/, const void* /*bottom*/, size_t /*size*/) {}
void __sanitizer_finish_switch_fiber(void* /*fake_stack*/, const void** /*bottom*/, size_t* /*size*/) {}
}  // namespace
#endif

#ifndef __x86_64__
#error "The emulator's fibers are written for x86-64"
#endif

// Saves the registers that a call must preserve on this stack, and takes them from the other. `argument`
// becomes the first argument of a fiber that is just starting. swapcontext would cost a system call.
extern "C" void switch_stack(void* argument, void** save, void* load);
asm(R"(
  .pushsection .text
  .type switch_stack, @function
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rsi)
  mov %rdx, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .size switch_stack, .-switch_stack
  .popsection
)");

namespace sim::emulator {
namespace {

constexpr size_t kStackSize = 256 << 10;
constexpr size_t kGuardSize = 64 << 10;
constexpr int kSavedRegisters = 6;

char* map_stack() {
  void* memory =
      mmap(nullptr, kGuardSize + kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory, kGuardSize, PROT_NONE) != 0) std::abort();
  return static_cast<char*>(memory) + kGuardSize;
}

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body), stack_(map_stack()) {
  // Stacks start at different offsets, or all their tops would share a few sets of the cache.
  static size_t count = 0;
  auto** top = reinterpret_cast<void**>(stack_ + kStackSize - (count++ * 320 % 32768));
  top[-1] = nullptr;  // Where `start` would return to.
  top[-2] = reinterpret_cast<void*>(&start);
  own_pointer_ = top - 2 - kSavedRegisters;
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, stack_, kStackSize);
  switch_stack(this, &caller_pointer_, own_pointer_);
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  __sanitizer_start_switch_fiber(&fake_stack_, caller_stack_, caller_stack_size_);
  switch_stack(this, &own_pointer_, caller_pointer_);
  arrive();
}

void Fiber::start(Fiber* fiber) {
  fiber->arrive();
  fiber->body_();
  std::abort();
}

void Fiber::arrive() { __sanitizer_finish_switch_fiber(fake_stack_, &caller_stack_, &caller_stack_size_); }

}  // namespace sim::emulator
