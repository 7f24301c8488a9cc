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

/// Reads a dynamic block's code lengths, from `shared.position` on. All threads decode a run at every bit, so
/// that one need only hop from run to run.
HR_DEVICE bool read_code_lengths(InflateShared& shared) {
  png::Code& code = shared.literal_code;
  std::uint8_t* lengths = shared.block.lengths;
  const int count = shared.block.literal_count + shared.block.distance_count;
  if (!build_code(code, png::Alphabet::Lengths, shared.block.length_lengths, png::kLengthSymbols))
    return false;
  if (thread() < 1 << png::kLongestLengthCode)
    shared.length_table[thread()] = code.find(png::Alphabet::Lengths, png::code_point(thread()));
  if (thread() < count) lengths[thread()] = png::LengthRun::kRepeat;
  __syncthreads();
  for (int i = thread(); i < count * png::kLongestLengthCode; i += kInflateThreads)
    shared.runs[i] =
        png::LengthRun::at(png::WordBits(shared.window(), shared.position + i).peek(), shared.length_table);
  __syncthreads();
  bool fit = true;
  if (thread() == 0) {
    const png::LengthRun* next = shared.runs;
    png::LengthRun ahead = *next;
    fit = shared.block.start_runs([&] {
      const png::LengthRun run = ahead;
      ahead = same_bits<png::LengthRun>(*reinterpret_cast<const std::uint32_t*>(next += run.bits));
      return run;
    });
    shared.position += static_cast<std::uint32_t>(next - shared.runs);
  }
  if (!__syncthreads_and(fit)) return false;
  int first = thread() < count ? thread() : 0;
  while (lengths[first] == png::LengthRun::kRepeat) --first;
  __syncthreads();
  if (thread() < count && first != thread()) lengths[thread()] = lengths[first];
  __syncthreads();
  return lengths[png::kEndOfBlock] != 0;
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
