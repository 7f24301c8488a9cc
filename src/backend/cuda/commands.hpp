// A part's launches, and the items that they read.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "backend/cuda/kernels.hpp"
#include "backend/cuda/pixels/items.hpp"

namespace headrace::cuda {

/// Writes items to host memory that will be uploaded to `device`, and lists the launches over them.
class Commands {
 public:
  static constexpr std::size_t kAlignment = 16;

  Commands(std::span<std::uint8_t> host, Address device) : host_(host), device_(device) {}

  /// Where `values` will be on the device.
  template <class T>
  Address put(std::span<const T> values) {
    const std::size_t offset = size_;
    size_ += round_up(values.size_bytes(), kAlignment);
    if (size_ > host_.size())
      throw std::logic_error("Headrace reserved too little memory for a batch's items");
    if (!values.empty()) std::memcpy(host_.data() + offset, values.data(), values.size_bytes());
    return device_ + offset;
  }

  /// Adds a launch in which each item has `blocks(item)` thread blocks. `grid.blocks` is ignored.
  template <class Item, class Blocks>
  void launch(Kernel kernel, const std::vector<Item>& items, Address uploaded, Blocks blocks,
              Grid grid = {0, kThreads}) {
    std::vector<int> first_blocks;
    first_blocks.reserve(items.size());
    grid.blocks = 0;
    for (const Item& item : items) {
      first_blocks.push_back(static_cast<int>(grid.blocks));
      grid.blocks += static_cast<unsigned>(blocks(item));
    }
    if (grid.blocks > 0)
      launches_.push_back({kernel, grid, {uploaded, put<int>(first_blocks), std::ssize(items)}});
  }

  /// Adds a launch whose thread blocks divide `count` items among themselves.
  void launch_over_all(Kernel kernel, std::size_t count, Address uploaded, Grid grid) {
    launches_.push_back({kernel, grid, {uploaded, 0, static_cast<std::int64_t>(count)}});
  }

  /// Puts `items`, and adds a launch with `threads(item)` threads for each.
  template <class Item, class Threads>
  void launch_threads(Kernel kernel, const std::vector<Item>& items, Threads threads) {
    launch(kernel, items, put<Item>(items),
           [&](const Item& item) { return divide_up<std::int64_t>(threads(item), kThreads); });
  }

  /// The launches so far are all that may write a load's status.
  void end_decoding() { decoding_launches_ = launches_.size(); }

  /// The launches that follow write to the caller's memory.
  void begin_results() { first_result_ = launches_.size(); }

  std::size_t size() const { return size_; }

  /// Queues the launches. It calls `after_decoding` after the last that may write a status, and
  /// `before_results` before the first that writes to the caller's memory.
  void queue(Kernels& kernels, CUstream stream, const auto& after_decoding, const auto& before_results) {
    // Blocks that wait take room from other work, so only a few may.
    constexpr unsigned kFewBlocks = 256;
    const bool is_small =
        std::ranges::all_of(launches_, [](const Entry& entry) { return entry.grid.blocks <= kFewBlocks; });
    if (decoding_launches_ == 0) after_decoding();
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      launches_[i].grid.starts_early = is_small && i > 0 && i != first_result_;
      if (i == first_result_) before_results();
      kernels.launch(launches_[i].kernel, launches_[i].grid, &launches_[i].parameter, stream);
      if (i + 1 == decoding_launches_) after_decoding();
    }
  }

 private:
  struct Entry {
    Kernel kernel;
    Grid grid;
    Launch<void> parameter;
  };

  std::span<std::uint8_t> host_;
  Address device_;
  std::size_t size_ = 0;
  std::vector<Entry> launches_;
  std::size_t decoding_launches_ = 0;
  std::size_t first_result_ = 0;
};

}  // namespace headrace::cuda
