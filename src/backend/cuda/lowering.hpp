// From stages to the items of kernels, and the launches over them.
#pragma once

#include "backend/cuda/commands.hpp"
#include "backend/cuda/decode/part_decoding.hpp"

namespace headrace::cuda {

/// The scratch memory of a task's stages besides their pixels and their sources.
struct Extras {
  std::size_t items = 0;
  std::size_t work = 0;
};

/// `load_item_bytes` is the most that a decoder adds to the items for one load.
Extras extras_of(const Plan& plan, const Task& task, std::size_t load_item_bytes);

/// Adds all launches of `tasks` to `commands`, and takes their scratch memory.
void lower(const Plan& plan, std::span<const Task> tasks, const PartDecoding& decoding, ScratchCursor& cursor,
           Commands& commands);

}  // namespace headrace::cuda
