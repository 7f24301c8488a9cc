// SHA-256, for digests that are taken without Python's lock.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace headrace {

class Sha256 {
 public:
  using Digest = std::array<std::uint8_t, 32>;
  using State = std::array<std::uint32_t, 8>;
  static constexpr std::size_t kBlock = 64;

  /// With `portable`, it does without the processor's instructions for it.
  explicit Sha256(bool portable = false);

  void add(std::span<const std::uint8_t> bytes);
  /// Nothing may be added afterwards.
  Digest finish();

 private:
  void (*hash_)(State& state, std::span<const std::uint8_t> blocks);
  State state_;
  std::uint64_t length_ = 0;
  /// The bytes after the last whole block.
  std::array<std::uint8_t, kBlock> rest_{};
};

}  // namespace headrace
