// What the libFuzzer targets share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace headrace::fuzz {

using File = std::span<const std::uint8_t>;

/// Each target defines this.
void try_file(File file);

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
