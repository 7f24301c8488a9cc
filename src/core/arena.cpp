#include "core/arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/portable.hpp"

namespace headrace {
namespace {

constexpr std::size_t kLastingShare = 4;
constexpr std::size_t kArenaStep = std::size_t{2} << 20;
constexpr std::size_t kBlockAlignment = 64;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.

}  // namespace

Arena::Arena(int descriptor, std::size_t reserved, std::size_t most_bytes)
    : descriptor_(descriptor), end_(reserved) {
  // This only reserves addresses: the mapping reaches past the file's end, so that it never has to move.
  void* start = mmap(nullptr, most_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) {
    const int code = errno;
    close(descriptor);
    throw std::system_error(code, std::generic_category(), "cannot map shared memory");
  }
  memory_ = {static_cast<std::uint8_t*>(start), most_bytes};
  madvise(start, most_bytes, MADV_DONTDUMP);
}

Arena::~Arena() {
  munmap(memory_.data(), memory_.size());
  close(descriptor_);
}

void Arena::keep(std::shared_ptr<void> object) const {
  const std::lock_guard lock(mutex_);
  kept_.push_back(std::move(object));
}

void Arena::adopt() {
  depth_ = fork_depth();
  forks_ = fork_count();
}

Arena::Block Arena::allocate(std::size_t size) { return take(size, false); }

Arena::Block Arena::allocate_lasting(std::size_t size) {
  return fork_count() == forks_ ? take(size, true) : nullptr;
}

Arena::Block Arena::take(std::size_t size, bool lasting) {
  size = round_up(std::max<std::size_t>(size, 1), kBlockAlignment);
  std::unique_lock lock(mutex_);
  if (lasting && in_use_ + size > memory_.size() / kLastingShare) return nullptr;
  const auto best_fit = [&] { return gaps_by_size_.lower_bound({size, 0}); };
  if (best_fit() == gaps_by_size_.end() && !grow(size)) return nullptr;
  const std::size_t offset = best_fit()->second;
  if (const std::size_t left = remove_gap(offset) - size; left > 0) add_gap(offset + size, left);
  in_use_ += size;
  lock.unlock();

  return {memory_.data() + offset, [self = shared_from_this(), offset, size, lasting](std::uint8_t*) {
            // A child gets no copy of shared pages, so a block that it may still read is never used again.
            if (fork_depth() != self->depth_ || (lasting && fork_count() != self->forks_)) return;
            const std::lock_guard guard(self->mutex_);
            self->in_use_ -= size;
            self->add_gap(offset, size);
          }};
}

bool Arena::grow(std::size_t size) {
  size = round_up(size, kArenaStep);
  // Allocating now turns a lack of memory into an error here, instead of SIGBUS at the first write.
  if (size > memory_.size() - end_ ||
      posix_fallocate(descriptor_, static_cast<off_t>(end_), static_cast<off_t>(size)) != 0)
    return false;
  madvise(memory_.data() + end_, size, kPopulateWrite);
  add_gap(end_, size);
  end_ += size;
  return true;
}

void Arena::add_gap(std::size_t offset, std::size_t size) {
  if (gaps_.contains(offset + size)) size += remove_gap(offset + size);
  if (const auto next = gaps_.lower_bound(offset); next != gaps_.begin()) {
    if (const auto [before, length] = *std::prev(next); before + length == offset) {
      offset = before;
      size += remove_gap(before);
    }
  }
  gaps_.emplace(offset, size);
  gaps_by_size_.emplace(size, offset);
}

std::size_t Arena::remove_gap(std::size_t offset) {
  const std::size_t size = gaps_.extract(offset).mapped();
  gaps_by_size_.erase({size, offset});
  return size;
}

}  // namespace headrace
