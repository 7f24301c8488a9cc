#include "backend/cpu/memory.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace headrace::cpu {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kLargeBlock = 2 * kHugePage;
constexpr std::size_t kLargestSpare = std::size_t{256} << 20;
constexpr std::size_t kLargestKeptScratch = std::size_t{64} << 20;

// As allocate_on_host(), but a large block asks for huge pages.
std::shared_ptr<Storage> allocate_pixels(std::size_t bytes) {
  std::shared_ptr<Storage> memory = allocate_on_host(bytes);
  if (bytes >= kLargeBlock) {
    const auto first = round_up<Address>(memory->address(), kHugePage);
    const std::size_t pages = (memory->address() + bytes - first) / kHugePage;
    // If the kernel refuses huge pages, that costs only speed.
    madvise(pointer_to<void>(first), pages * kHugePage, MADV_HUGEPAGE);
  }
  return memory;
}

}  // namespace

std::shared_ptr<Storage> borrow_scratch(std::size_t bytes) {
  thread_local std::shared_ptr<Storage> kept;
  thread_local std::size_t kept_bytes = 0;
  // The thread's memory is in use already if a signal handler computes an image in the middle of a task.
  if (bytes > kLargestKeptScratch || kept.use_count() > 1) return allocate_pixels(bytes);
  if (!kept || bytes > kept_bytes) {
    const std::size_t grown = std::min(bytes + bytes / 2, kLargestKeptScratch);
    kept = allocate_pixels(grown);
    kept_bytes = grown;
  }
  return kept;
}

std::shared_ptr<Storage> ResultMemory::allocate(std::size_t bytes) {
  std::unique_ptr<Block> block = bytes >= kLargeBlock ? swap_spare(nullptr) : nullptr;
  if (!block || block->bytes < bytes || block->bytes / 2 > bytes) {
    discard(std::move(block));
    block = std::make_unique<Block>(Block{allocate_pixels(bytes), bytes});
    const std::size_t now = reserved_ += bytes;
    for (std::size_t peak = peak_; peak < now && !peak_.compare_exchange_weak(peak, now);) {
    }
  }
  in_use_ += bytes;
  Storage* storage = block->storage.get();
  return {storage, [this, bytes, lent = block.release()](Storage*) {
            in_use_ -= bytes;
            std::unique_ptr<Block> freed(lent);
            const bool keep = freed->bytes >= kLargeBlock && freed->bytes <= kLargestSpare;
            discard(keep ? swap_spare(std::move(freed)) : std::move(freed));
          }};
}

std::unique_ptr<ResultMemory::Block> ResultMemory::swap_spare(std::unique_ptr<Block> block) {
  return std::unique_ptr<Block>(spare_.exchange(block.release()));
}

void ResultMemory::discard(std::unique_ptr<Block> block) {
  if (block) reserved_ -= block->bytes;
}

}  // namespace headrace::cpu
