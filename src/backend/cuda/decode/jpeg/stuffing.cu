// Dropping the stuffed zeros of scans that the host has not copied.
#include "backend/cuda/decode/jpeg/scan.hpp"
#include "backend/cuda/pixels/block.cuh"

namespace headrace::cuda {

/// A thread's bytes, with a bit in `kept` for each that is data.
struct StuffedVector {
  std::uint32_t words[4] = {};
  std::uint32_t kept = 0;

  HR_DEVICE std::uint8_t byte(int i) const { return static_cast<std::uint8_t>(words[i / 4] >> (i % 4 * 8)); }
};

HR_DEVICE StuffedVector load_stuffed(const StuffedScan& scan, std::uint32_t thread) {
  constexpr int kBytes = StuffedScan::kVectorBytes;
  const Address start = scan.bytes / kBytes * kBytes + Address{thread} * kBytes;
  const Address end = scan.bytes + scan.size;
  if (start >= end) return {};
  const uint4 loaded = *pointer_to<const uint4>(start);
  StuffedVector vector{{loaded.x, loaded.y, loaded.z, loaded.w}};
  std::uint32_t inside = end - start < kBytes ? (1U << (end - start)) - 1 : (1U << kBytes) - 1;
  if (start < scan.bytes) inside &= ~0U << (scan.bytes - start);
  std::uint32_t found = 0;
  HR_UNROLL
  for (int i = 0; i < kBytes; ++i) found |= vector.byte(i) == 0xFF ? 1U << i : 0;
  const bool follows = start > scan.bytes && *pointer_to<const std::uint8_t>(start - 1) == 0xFF;
  vector.kept = inside & ~((found & inside) << 1 | (follows ? 1 : 0));
  return vector;
}

HR_KERNEL(kThreads) hr_count_stuffing(const Launch<StuffedScan> launch) {
  const Assignment<StuffedScan> work = assignment(launch);
  const int kept = block_sum(__popc(load_stuffed(work.item, work.thread_in_item()).kept)).total;
  if (thread() == 0) pointer_to<int>(work.item.counts)[work.block] = kept;
}

HR_KERNEL(kThreads) hr_drop_stuffing(const Launch<StuffedScan> launch) {
  // The chunk's data, placed so that its words are those of the result.
  __shared__ std::uint32_t words[StuffedScan::kChunkBytes / 4 + 2];
  auto* bytes = reinterpret_cast<std::uint8_t*>(words);
  const Assignment<StuffedScan> work = assignment(launch);
  const StuffedScan scan = work.item;
  const StuffedVector vector = load_stuffed(scan, work.thread_in_item());
  int earlier = 0;
  for (int i = thread(); i < work.block; i += kThreads) earlier += pointer_to<const int>(scan.counts)[i];
  earlier = block_sum(earlier).total;
  const BlockSum<int> kept = block_sum(__popc(vector.kept));

  const int first = earlier % 4;
  int next = first + kept.before;
  HR_UNROLL
  for (int i = 0; i < StuffedScan::kVectorBytes; ++i) {
    if ((vector.kept >> i & 1) != 0) bytes[next++] = vector.byte(i);
  }
  int stop = first + kept.total;
  if (work.block + 1 == StuffedScan::chunk_count(scan.size)) {
    if (thread() < 3) bytes[stop + thread()] = 0;
    stop = round_up(stop, 4);
  }
  __syncthreads();

  const Address out = scan.words + static_cast<Address>(earlier - first);
  for (int at = 4 * thread(); at < stop; at += 4 * kThreads) {
    if (at >= first && at + 4 <= stop) {
      *pointer_to<std::uint32_t>(out + at) = words[at / 4];
    } else {
      // Another thread block writes the rest of this word.
      for (int i = greater(at, first); i < lesser(at + 4, stop); ++i)
        *pointer_to<std::uint8_t>(out + i) = bytes[i];
    }
  }
}

}  // namespace headrace::cuda
