// What the libFuzzer targets share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

#include "codecs/jpeg/markers.hpp"

namespace headrace::fuzz {

using File = std::span<const std::uint8_t>;

/// Each target defines this.
void try_file(File file);

/// With an end of its own, a JPEG that the fuzzer has cut short still reaches the decoder.
inline std::vector<std::uint8_t> with_end_of_image(File given) {
  std::vector<std::uint8_t> file(given.size() + 2, 0xFF);
  std::copy(given.begin(), given.end(), file.begin());
  file.back() = jpeg::kEndOfImage;
  return file;
}

/// Ends the run with a finding unless `holds`.
inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "It is false that %s.\n", claim);
  std::abort();
}

}  // namespace headrace::fuzz

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): a target is one source file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  headrace::fuzz::try_file({data, size});
  return 0;
}
