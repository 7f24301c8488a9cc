// The digests by which `headrace run` notices that a file or an input has changed.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <string_view>

#include "bindings/bindings.hpp"

namespace headrace::bindings {

// XXH3's 128 bits. SHA-256 would take nearly half of a run's time on the host, and CRC-32 is the same for all
// PNG files whose chunks have the same lengths.
class Digest {
 public:
  Digest() { XXH3_128bits_reset(&state_); }

  void add(std::string_view bytes) { XXH3_128bits_update(&state_, bytes.data(), bytes.size()); }

  XXH128_canonical_t value() const {
    XXH128_canonical_t value;
    XXH128_canonicalFromHash(&value, XXH3_128bits_digest(&state_));
    return value;
  }

 private:
  XXH3_state_t state_{};
};

inline nb::bytes to_bytes(const XXH128_canonical_t& value) {
  return nb::bytes(value.digest, sizeof value.digest);
}

}  // namespace headrace::bindings
