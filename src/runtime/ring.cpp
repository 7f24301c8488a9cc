#include "runtime/ring.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "core/portable.hpp"
#include "graph/flat.hpp"

namespace headrace {
namespace {

std::atomic_ref<std::uint8_t> flag_of(const Arena& arena, std::size_t slot) {
  return std::atomic_ref(arena.memory()[slot]);
}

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
  flag_of(*arena_, slot) = 1;
  const auto offset = static_cast<std::size_t>(block.get() - arena_->memory().data());
  return Place{slot, offset, flat.size(), attached.size()};
}

void Ring::reclaim(bool all) {
  for (std::size_t slot = 0; slot < held_.size(); ++slot) {
    if (all || flag_of(*arena_, slot) == 0) held_[slot].clear();
  }
}

std::pair<Batch, std::span<const std::uint8_t>> Ring::receive(const Place& place,
                                                              std::shared_ptr<void> owner) const {
  const std::span<const std::uint8_t> memory = arena_->memory();
  const auto owners =
      std::make_shared<std::pair<std::shared_ptr<Arena>, std::shared_ptr<void>>>(arena_, std::move(owner));
  return {read_flat({memory, owners}, place.offset),
          memory.subspan(place.offset + place.batch_bytes, place.attached_bytes)};
}

void Ring::release(const Place& place) const { flag_of(*arena_, place.slot) = 0; }

}  // namespace headrace
