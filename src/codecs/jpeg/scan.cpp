#include "codecs/jpeg/scan.hpp"

#include <algorithm>
#include <cstring>

#include "codecs/jpeg/header.hpp"
#include "core/portable.hpp"

// The instruction set that can drop bytes from a vector.
#define HWY_WANT_AVX3_DL
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/scan.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first, to compile the rest once for each instruction set.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::jpeg::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kLine = 64;

using Bytes = hn::CappedTag<std::uint8_t, kLine>;

// One bit for each of the 64 bytes at `in` that is `value`.
HWY_INLINE std::uint64_t find(const std::uint8_t* in, std::uint8_t value) {
  const Bytes d;
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < kLine; i += hn::Lanes(d)) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, in + i), hn::Set(d, value)),
                      reinterpret_cast<std::uint8_t*>(&bits));
    found |= bits << i;
  }
  return found;
}

HWY_INLINE void copy_line(const std::uint8_t* in, std::uint8_t* out) {
  const Bytes d;
  for (std::size_t i = 0; i < kLine; i += hn::Lanes(d)) hn::StoreU(hn::LoadU(d, in + i), d, out + i);
}

// As copy_data(), but it stops before a line with a marker, and does nothing without a quick instruction.
HWY_INLINE void compress_lines([[maybe_unused]] const std::uint8_t*& in,
                               [[maybe_unused]] const std::uint8_t* in_end,
                               [[maybe_unused]] std::uint8_t*& out,
                               [[maybe_unused]] const std::uint8_t* out_end) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  const Bytes d;
  std::uint64_t ends_in_ff = 0;
  for (; in_end - in > static_cast<std::ptrdiff_t>(2 * kLine) && out < out_end; in += kLine) {
    __builtin_prefetch(in + kReadAhead, 0, 2);
    const std::uint64_t found = find(in, 0xFF);
    const std::uint64_t dropped = found << 1 | ends_in_ff;
    if (HWY_UNLIKELY((dropped & ~find(in, 0)) != 0)) break;
    const std::uint64_t kept = ~dropped;
    hn::StoreU(
        hn::Compress(hn::LoadU(d, in), hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(&kept))), d,
        out);
    out += hwy::PopCount(kept);
    ends_in_ff = found >> 63;
  }
  in -= ends_in_ff;
  out -= ends_in_ff;
#endif
}

// Copies lines and drops their stuffed zeros, until one has a marker, or the input or the output nearly
// ends. It may write three lines past `out_end`.
void copy_data(const std::uint8_t** from, const std::uint8_t* in_end, std::uint8_t** to,
               const std::uint8_t* out_end) {
  constexpr std::uint64_t kLastByte = std::uint64_t{1} << 63;
  const std::uint8_t* in = *from;
  std::uint8_t* out = *to;
  compress_lines(in, in_end, out, out_end);
  while (in_end - in > static_cast<std::ptrdiff_t>(2 * kLine) && out < out_end) {
    __builtin_prefetch(in + kReadAhead, 0, 2);
    copy_line(in, out);
    std::uint64_t found = find(in, 0xFF);
    const std::uint64_t markers = found & ~find(in + 1, 0);
    std::size_t taken = kLine;
    if (HWY_UNLIKELY((markers | (found & kLastByte)) != 0)) {
      taken = markers != 0 ? hwy::Num0BitsBelowLS1Bit_Nonzero64(markers) : kLine + 1;
      found &= (markers & (0 - markers)) - 1;
    }
    // One 64-byte line in three has a stuffed zero. Treating every line so costs less than a mispredicted
    // branch.
    do {
      const std::size_t zero = hwy::Num0BitsBelowLS1Bit_Nonzero64(found | kLastByte) + 1;
      copy_line(in + zero + 1, out + zero);
      out -= found != 0 ? 1 : 0;
      found &= found - 1;
    } while (found != 0);
    in += taken;
    out += taken;
    if (markers != 0) break;
  }
  *from = in;
  *to = out;
}

// The whole lines before the first that has a marker.
Survey survey_lines(const std::uint8_t* in, std::size_t size) {
  Survey lines;
  for (; size - lines.bytes > kLine; lines.bytes += kLine, in += kLine) {
    const std::uint64_t found = find(in, 0xFF);
    if ((found & ~find(in + 1, 0)) != 0) break;
    lines.stuffed += static_cast<std::uint32_t>(hwy::PopCount(found));
  }
  return lines;
}

// Writes whole lines past the cache, which saves reading them first.
void stream_lines(const std::uint8_t* in, std::size_t bytes, std::uint8_t* out) {
  const hn::CappedTag<std::uint32_t, kLine / 4> d;
  for (std::size_t i = 0; i < bytes / 4; i += hn::Lanes(d)) {
    hn::Stream(hn::Load(d, reinterpret_cast<const std::uint32_t*>(in) + i), d,
               reinterpret_cast<std::uint32_t*>(out) + i);
  }
}

}  // namespace headrace::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::jpeg {
namespace {

HWY_EXPORT(copy_data);
HWY_EXPORT(survey_lines);
HWY_EXPORT(stream_lines);

constexpr std::size_t kLine = 64;

// Gathers output in the first-level cache, where unaligned and overlapping writes are cheap.
class Output {
 public:
  explicit Output(std::uint8_t* out) : out_(out) {}

  std::size_t size() const { return flushed_ + static_cast<std::size_t>(next_ - chunk_); }
  void put(std::uint8_t byte) { *next_++ = byte; }

  void pad_to(std::size_t multiple) {
    while (size() % multiple != 0) put(0);
  }

  void take_data(const std::uint8_t*& in, const std::uint8_t* end) {
    do {
      if (next_ >= chunk_ + kChunk) flush();
      HWY_DYNAMIC_DISPATCH(copy_data)(&in, end, &next_, chunk_ + kChunk);
    } while (next_ >= chunk_ + kChunk);
  }

  std::size_t finish() {
    pad_to(kLine);
    flush();
    hwy::FlushStream();
    return flushed_;
  }

 private:
  static constexpr std::size_t kChunk = 1024;

  void flush() {
    const auto held = static_cast<std::size_t>(next_ - chunk_);
    const std::size_t lines = held / kLine * kLine;
    HWY_DYNAMIC_DISPATCH(stream_lines)(chunk_, lines, out_ + flushed_);
    std::memmove(chunk_, chunk_ + lines, kLine);
    flushed_ += lines;
    next_ -= lines;
  }

  alignas(kLine) std::uint8_t chunk_[kChunk + 3 * kLine] = {};
  std::uint8_t* next_ = chunk_;
  std::uint8_t* out_;
  std::size_t flushed_ = 0;
};

}  // namespace

bool runs_to_end_of_image(std::span<const std::uint8_t> scan) {
  const std::uint8_t* end = scan.data() + scan.size();
  for (const std::uint8_t* at = scan.data(); end - at >= 2; ++at) {
    at = static_cast<const std::uint8_t*>(std::memchr(at, 0xFF, static_cast<std::size_t>(end - at - 1)));
    if (at == nullptr) break;
    if (at[1] == 0 && at != scan.data() && at[-1] == 0xFF) break;
    if (at[1] != 0 && at[1] != 0xFF && !is_restart(at[1])) return at[1] == kEndOfImage;
  }
  return false;
}

Survey survey_scan(std::span<const std::uint8_t> scan) {
  if (scan.size() > UINT32_MAX) return {};
  Survey data = HWY_DYNAMIC_DISPATCH(survey_lines)(scan.data(), scan.size());
  for (; data.bytes + 1 < scan.size() && (scan[data.bytes] != 0xFF || scan[data.bytes + 1] == 0);
       ++data.bytes)
    data.stuffed += scan[data.bytes] == 0xFF ? 1 : 0;
  const auto rest = scan.subspan(data.bytes);
  const auto marker = std::ranges::find_if(rest, [](std::uint8_t byte) { return byte != 0xFF; });
  return marker != rest.begin() && marker != rest.end() && *marker == kEndOfImage ? data : Survey{};
}

std::size_t unstuffed_capacity(std::size_t scan_bytes, std::size_t segments) {
  // A segment loses its marker's two bytes and gains at most three zeros.
  return round_up(scan_bytes + segments + 1, kLine);
}

std::optional<std::size_t> unstuff(std::span<const std::uint8_t> scan, std::uint8_t* out,
                                   std::span<std::uint32_t> segment_ends, std::uint8_t last_marker) {
  Output output(out);
  const std::uint8_t* in = scan.data();
  const std::uint8_t* end = in + scan.size();
  for (std::size_t segment = 0;;) {
    output.take_data(in, end);
    if (end - in < 2) return std::nullopt;
    if (in[0] != 0xFF || in[1] == 0) {
      output.put(in[0]);
      in += in[0] == 0xFF ? 2 : 1;
      continue;
    }
    while (in < end && *in == 0xFF) ++in;
    const bool last = segment + 1 == segment_ends.size();
    if (in == end || *in++ != (last ? last_marker : kFirstRestart + segment % 8)) return std::nullopt;
    segment_ends[segment++] = static_cast<std::uint32_t>(output.size());
    if (last) return output.finish();
    output.pad_to(4);
  }
}

}  // namespace headrace::jpeg
#endif
