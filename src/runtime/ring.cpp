#include "runtime/ring.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "core/portable.hpp"
#include "graph/flat.hpp"

namespace headrace {
namespace {

enum Flag : std::uint8_t { kFree, kSent, kReceived };

std::atomic_ref<std::uint8_t> flag_of(const Arena& arena, std::size_t slot) {
  return std::atomic_ref(arena.memory()[slot]);
}

// Keeps a received batch's memory from the worker.
class Claim {
 public:
  Claim(std::shared_ptr<Arena> arena, std::size_t slot, std::shared_ptr<void> owner)
      : arena_(std::move(arena)), slot_(slot), owner_(std::move(owner)) {
    flag_of(*arena_, slot_) = kReceived;
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (fork_depth() == depth_) flag_of(*arena_, slot_) = kFree;
  }

 private:
  std::shared_ptr<Arena> arena_;
  std::size_t slot_;
  std::shared_ptr<void> owner_;
  unsigned depth_ = fork_depth();
};

}  // namespace

Ring::Ring(int descriptor, std::size_t most_bytes)
    : arena_(std::make_shared<Arena>(descriptor, round_up(kSlots, static_cast<std::size_t>(getpagesize())),
                                     most_bytes)) {}

void Ring::start_worker() {
  arena_->adopt();
  read_files_into(arena_.get());
}

std::optional<Ring::Place> Ring::send(const Batch& batch, std::span<const std::uint8_t> attached) {
  reclaim(false);
  const auto slot = static_cast<std::size_t>(
      std::ranges::find_if(held_, [](const auto& held) { return held.empty(); }) - held_.begin());
  if (slot == kSlots) return std::nullopt;
  const FlatBatch flat(batch, arena_->memory());
  const Arena::Block block = arena_->allocate(flat.size() + attached.size());
  if (!block) return std::nullopt;
  flat.write(block.get());
  std::ranges::copy(attached, block.get() + flat.size());

  if (slot == held_.size()) held_.emplace_back();
  held_[slot] = flat.lent();
  held_[slot].push_back({{}, block});
  flag_of(*arena_, slot) = kSent;
  const auto offset = static_cast<std::size_t>(block.get() - arena_->memory().data());
  return Place{slot, offset, flat.size(), attached.size()};
}

void Ring::reclaim(bool unread_too) {
  for (std::size_t slot = 0; slot < held_.size(); ++slot) {
    if (flag_of(*arena_, slot) <= (unread_too ? kSent : kFree)) held_[slot].clear();
  }
}

std::pair<Batch, SharedBytes> Ring::receive(const Place& place, std::shared_ptr<void> owner) const {
  const SharedBytes all{
      arena_->memory(), std::make_shared<Claim>(arena_, place.slot, std::move(owner)), {}, arena_.get()};
  return {read_flat(all, place.offset),
          {all.bytes.subspan(place.offset + place.batch_bytes, place.attached_bytes), all.owner}};
}

}  // namespace headrace
