// Random numbers that are the same on every platform, which the standard library's distributions are not.
#pragma once

#include <cstdint>

namespace headrace {

/// The SplitMix64 generator: its nth number is a hash of the key and n.
class Random {
 public:
  explicit constexpr Random(std::uint64_t key) noexcept : state_(key) {}

  constexpr std::uint64_t bits() noexcept {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
  }

  /// A number in [0, 1).
  constexpr double uniform() noexcept { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

  constexpr double uniform(double low, double high) noexcept { return low + (high - low) * uniform(); }

  /// An integer from `low` to `high`, both included. With 64 bits, the remainder's bias is under 2^-32.
  constexpr int integer(int low, int high) noexcept {
    const auto count = static_cast<std::uint64_t>(std::int64_t{high} - low + 1);
    return static_cast<int>(low + static_cast<std::int64_t>(bits() % count));
  }

  constexpr bool chance(double probability) noexcept { return uniform() < probability; }

 private:
  std::uint64_t state_;
};

/// A key that is unrelated to `key`, and to that of any other `part`.
constexpr std::uint64_t derive(std::uint64_t key, std::uint64_t part) noexcept {
  return Random(Random(key).bits() ^ part).bits();
}

}  // namespace headrace
