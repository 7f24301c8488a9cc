#include "core/sha256.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace headrace {
namespace {

constexpr std::size_t kHashBlock = Sha256::kBlock;
constexpr int kHashRounds = 64;
using HashState = Sha256::State;

// The standard's constants: the first 32 bits of the fractions of the primes' square and cube roots.
struct HashConstants {
  HashState start{};
  std::array<std::uint32_t, kHashRounds> rounds{};

  HashConstants() {
    const auto fraction = [](double root) {
      return static_cast<std::uint32_t>(std::ldexp(root - std::floor(root), 32));
    };
    for (int number = 2, found = 0; found < kHashRounds; ++number) {
      int divisor = 2;
      while (number % divisor != 0) ++divisor;
      if (divisor < number) continue;
      if (found < std::ssize(start)) start[found] = fraction(std::sqrt(number));
      rounds[found++] = fraction(std::cbrt(number));
    }
  }
};

const HashConstants& hash_constants() {
  static const HashConstants kConstants;
  return kConstants;
}

void hash_portably(HashState& state, std::span<const std::uint8_t> blocks) {
  using std::rotr;
  const auto& constants = hash_constants().rounds;
  for (const std::uint8_t* next = blocks.data(); next != blocks.data() + blocks.size();) {
    std::uint32_t words[kHashRounds] = {};
    for (std::size_t i = 0; i < kHashBlock; ++i) words[i / 4] = words[i / 4] << 8 | *next++;
    for (int i = 16; i < kHashRounds; ++i) {
      const std::uint32_t x = words[i - 15];
      const std::uint32_t y = words[i - 2];
      words[i] = words[i - 16] + (rotr(x, 7) ^ rotr(x, 18) ^ x >> 3) + words[i - 7] +
                 (rotr(y, 17) ^ rotr(y, 19) ^ y >> 10);
    }
    HashState now = state;
    for (int i = 0; i < kHashRounds; ++i) {
      const auto [a, b, c, d, e, f, g, h] = now;
      const std::uint32_t first =
          h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + words[i];
      const std::uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      now = {first + second, a, b, c, d + first, e, f, g};
    }
    for (std::size_t i = 0; i < state.size(); ++i) state[i] += now[i];
  }
}

#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics)

// The instructions keep the state's words a, b, e and f in one vector, and c, d, g and h in another.
[[gnu::target("sha,ssse3")]] void hash_in_hardware(HashState& state, std::span<const std::uint8_t> blocks) {
  const auto* constants = reinterpret_cast<const __m128i*>(hash_constants().rounds.data());
  const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  auto& [a, b, c, d, e, f, g, h] = state;
  auto abef = std::bit_cast<__m128i>(std::array{f, e, b, a});
  auto cdgh = std::bit_cast<__m128i>(std::array{h, g, d, c});
  for (std::size_t at = 0; at < blocks.size(); at += kHashBlock) {
    const __m128i old_abef = abef;
    const __m128i old_cdgh = cdgh;
    __m128i words[4];
#pragma GCC unroll 16
    for (int i = 0; i < kHashRounds / 4; ++i) {
      __m128i& next = words[i % 4];
      if (i < 4) {
        next =
            _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&blocks[at]) + i), big_endian);
      } else {
        const __m128i last = words[(i + 3) % 4];
        const __m128i seven_back = _mm_alignr_epi8(last, words[(i + 2) % 4], 4);
        next = _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(next, words[(i + 1) % 4]), seven_back),
                                    last);
      }
      const __m128i sums = _mm_add_epi32(next, _mm_loadu_si128(constants + i));
      cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sums);
      abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_shuffle_epi32(sums, 0x0E));
    }
    abef = _mm_add_epi32(abef, old_abef);
    cdgh = _mm_add_epi32(cdgh, old_cdgh);
  }
  const auto upper = std::bit_cast<std::array<std::uint32_t, 4>>(abef);
  const auto lower = std::bit_cast<std::array<std::uint32_t, 4>>(cdgh);
  state = {upper[3], upper[2], lower[3], lower[2], upper[1], upper[0], lower[1], lower[0]};
}

// NOLINTEND(portability-simd-intrinsics)

auto* fastest_hash() {
  unsigned features[4] = {};
  __get_cpuid_count(7, 0, &features[0], &features[1], &features[2], &features[3]);
  return (features[1] & bit_SHA) != 0 ? hash_in_hardware : hash_portably;
}
#else
auto* fastest_hash() { return hash_portably; }
#endif

}  // namespace

Sha256::Sha256(bool portable) : state_(hash_constants().start) {
  static auto* const kFastest = fastest_hash();
  hash_ = portable ? hash_portably : kFastest;
}

void Sha256::add(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty()) {
    const std::size_t held = length_ % kBlock;
    const bool is_whole = held == 0 && bytes.size() >= kBlock;
    const auto taken =
        bytes.first(is_whole ? bytes.size() / kBlock * kBlock : std::min(bytes.size(), kBlock - held));
    if (is_whole) {
      hash_(state_, taken);
    } else if (std::copy(taken.begin(), taken.end(), rest_.begin() + held) == rest_.end()) {
      hash_(state_, rest_);
    }
    length_ += taken.size();
    bytes = bytes.subspan(taken.size());
  }
}

Sha256::Digest Sha256::finish() {
  // A one, zeros, and the number of bits, which ends a block.
  constexpr std::size_t kCountBytes = sizeof length_;
  std::uint8_t tail[kBlock + kCountBytes] = {0x80};
  const std::size_t size = kBlock - (length_ + kCountBytes) % kBlock + kCountBytes;
  for (std::size_t i = 0; i < kCountBytes; ++i)
    tail[size - 1 - i] = static_cast<std::uint8_t>(length_ * 8 >> (8 * i));
  add({tail, size});

  Digest digest;
  for (std::size_t i = 0; i < digest.size(); ++i)
    digest[i] = static_cast<std::uint8_t>(state_[i / 4] >> (24 - i % 4 * 8));
  return digest;
}

}  // namespace headrace
