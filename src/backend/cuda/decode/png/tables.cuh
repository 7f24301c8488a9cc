// From a block's header to its tables, by all threads of hr_inflate.
#pragma once

#include "backend/cuda/decode/png/items.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

/// Code::build(), with a warp for each length.
HR_DEVICE bool build_code(png::Code& code, png::Alphabet alphabet, const std::uint8_t* lengths, int count) {
  static_assert(kInflateThreads > png::kLongestCode * kWarp);
  const int length = thread() / kWarp;
  const int lane = thread() % kWarp;
  const auto count_symbols = [&](auto visit) {
    int found = 0;
    for (int first = 0; first < count && length >= 1 && length <= png::kLongestCode; first += kWarp) {
      const bool has_length = first + lane < count && lengths[first + lane] == length;
      const unsigned lanes = __ballot_sync(kAllLanes, has_length);
      if (has_length) visit(first + lane, found + __popc(lanes & ((1U << lane) - 1)));
      found += __popc(lanes);
    }
    return found;
  };
  const int found = count_symbols([](int, int) {});
  if (lane == 0 && length <= png::kLongestCode) code.counts[length] = static_cast<std::uint16_t>(found);
  __syncthreads();
  if (__syncthreads_or(thread() == 0 && !code.lay_out(alphabet))) return false;
  count_symbols([&](int symbol, int place) {
    code.sorted[code.firsts[length] + place] = static_cast<std::uint16_t>(symbol);
  });
  __syncthreads();
  return true;
}

/// Reads a dynamic block's code lengths, from `shared.position` on.
HR_DEVICE bool read_code_lengths(InflateShared& shared) {
  png::Code& code = shared.literal_code;
  if (!build_code(code, png::Alphabet::Lengths, shared.block.length_lengths, png::kLengthSymbols))
    return false;
  if (thread() < 1 << png::kLongestLengthCode)
    shared.length_table[thread()] = code.find(png::Alphabet::Lengths, png::code_point(thread()));
  __syncthreads();
  bool is_valid = true;
  if (thread() == 0) {
    png::WordBits bits(shared.window(), shared.position);
    is_valid = shared.block.read_lengths(bits, shared.length_table);
    shared.position = bits.position();
  }
  return __syncthreads_and(is_valid);
}

/// For a block whose header has been read up to its code lengths. False if its codes are not allowed.
HR_DEVICE bool build_tables(InflateShared& shared) {
  png::BlockHeader& block = shared.block;
  if (block.type == png::BlockHeader::kFixed) {
    if (thread() < png::kLiteralSymbols + png::kDistanceSymbols)
      block.lengths[thread()] = png::fixed_code_length(thread());
    __syncthreads();
  } else if (!read_code_lengths(shared)) {
    return false;
  }
  if (!build_code(shared.literal_code, png::Alphabet::Literals, block.lengths, block.literal_count) ||
      !build_code(shared.distance_code, png::Alphabet::Distances, block.lengths + block.literal_count,
                  block.distance_count))
    return false;
  shared.tables.literals.fill(shared.literal_code, thread(), kInflateThreads);
  shared.tables.distances.fill(shared.distance_code, thread(), kInflateThreads);
  __syncthreads();
  return true;
}

}  // namespace headrace::cuda
