// The host's one pass over entropy-coded data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "codecs/files.hpp"
#include "codecs/jpeg/markers.hpp"

namespace headrace::jpeg {

/// Whether the first marker in `scan`, restart markers aside, is the end of the image, and only
/// markers have fill bytes before them.
bool runs_to_end_of_image(std::span<const std::uint8_t> scan);

/// Measures a scan that unstuff() would take as one segment. For any other, it gives zeros.
Survey survey_scan(std::span<const std::uint8_t> scan);

/// How far ahead unstuff() prefetches its input. The caller may prefetch this much of the start.
constexpr std::size_t kReadAhead = 4096;

/// What unstuff() may write for a scan of this size.
std::size_t unstuffed_capacity(std::size_t scan_bytes, std::size_t segments);

/// Copies a scan without its stuffed zeros and markers, and says how many bytes it wrote.
///
/// A segment is the data between two restart markers. Each starts at a multiple of four bytes, after
/// zeros, and `segment_ends` receives where each ends. `out` is aligned to 64 bytes and is written
/// past the cache. Gives nothing unless exactly the expected restart markers come, in order, and then
/// `last_marker`: libjpeg knows what to make of any other scan.
std::optional<std::size_t> unstuff(std::span<const std::uint8_t> scan, std::uint8_t* out,
                                   std::span<std::uint32_t> segment_ends,
                                   std::uint8_t last_marker = kEndOfImage);

}  // namespace headrace::jpeg
