#include "codecs/png/rows.hpp"

#include <algorithm>
#include <vector>

#include "codecs/bytes.hpp"
#include "codecs/png/chunks.hpp"
#include "codecs/png/filters.hpp"
#include "codecs/png/format.hpp"
#include "codecs/png/inflater.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"
#include "core/thread_pool.hpp"

namespace headrace::png {
namespace {

// The compiler makes these the machine's vectors. One holds a unit, and whatever follows it.
using Bytes = std::uint8_t __attribute__((vector_size(16)));
using Shorts = std::int16_t __attribute__((vector_size(16)));

Bytes bytes_at(const std::uint8_t* from) {
  Bytes bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

Shorts widened(Bytes bytes) {
  return same_bits<Shorts>(
      __builtin_shufflevector(bytes, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

Shorts magnitude(Shorts values) { return values > -values ? values : -values; }

Shorts paeth_of(Shorts left, Shorts above, Shorts corner) {
  const Shorts left_error = magnitude(above - corner);
  const Shorts above_error = magnitude(left - corner);
  const Shorts corner_error = magnitude(left + (above - corner - corner));
  const Shorts least = above_error < left_error ? above_error : left_error;
  return corner_error < least ? corner : above_error < left_error ? above : left;
}

// All three rows are followed by a vector's worth of padding.
void unfilter_row(int filter, const std::uint8_t* in, const std::uint8_t* above, std::size_t count, int unit,
                  std::uint8_t* out) {
  const auto unit_by_unit = [&](auto predict) {
    Shorts left{};
    Shorts corner{};
    for (std::size_t i = 0; i < count; i += unit) {
      const Shorts upper = widened(bytes_at(above + i));
      left = (widened(bytes_at(in + i)) + predict(left, upper, corner)) & 255;
      corner = upper;
      const auto bytes = __builtin_convertvector(left, std::uint8_t __attribute__((vector_size(8))));
      std::memcpy(out + i, &bytes, sizeof bytes);
    }
  };
  switch (filter) {
    case kSub: return unit_by_unit([](Shorts left, Shorts, Shorts) { return left; });
    case kAverage: return unit_by_unit([](Shorts left, Shorts upper, Shorts) { return (left + upper) >> 1; });
    case kPaeth:
      return unit_by_unit(
          [](Shorts left, Shorts upper, Shorts corner) { return paeth_of(left, upper, corner); });
    case kUp:
      for (std::size_t i = 0; i < count; i += sizeof(Bytes)) {
        const Bytes sums = bytes_at(in + i) + bytes_at(above + i);
        std::memcpy(out + i, &sums, sizeof sums);
      }
      return;
    default: std::memcpy(out, in, count);
  }
}

// Writes the pixels of a row from `first` up to `end`, `step` words apart.
void expand_row(Header header, const std::uint8_t* row, int first, int end, std::uint32_t* out, int step) {
  const std::ptrdiff_t unit = header.unit_bytes();
  if (header.depth == 8 && step == 1) return pack_row(header.samples, row + first * unit, end - first, out);
  const std::ptrdiff_t gap = header.drops_low_bytes() ? 2 : 1;
  for (int x = first; x < end; ++x, out += step) {
    if (header.depth < 8) {
      *out = header.narrow_pixel(row[std::ptrdiff_t{x} * header.depth / 8], x);
    } else {
      const std::uint8_t* bytes = row + x * unit;
      *out = header.wide_pixel(pack_bytes(bytes[0], bytes[gap], bytes[2 * gap], bytes[3 * gap]));
    }
  }
}

// The columns or rows that one pass over an image holds.
struct Grid {
  int first;
  int step;

  int count_before(int end) const { return end > first ? (end - first - 1) / step + 1 : 0; }
  int at(int index) const { return first + index * step; }
};

struct Pass {
  Grid columns;
  Grid rows;

  int row_count(Size size) const { return size.width > columns.first ? rows.count_before(size.height) : 0; }
};

std::span<const Pass> passes_of(const Header& header) {
  static constexpr Pass kWhole[] = {{{0, 1}, {0, 1}}};
  static constexpr Pass kAdam7[] = {{{0, 8}, {0, 8}}, {{4, 8}, {0, 8}}, {{0, 4}, {4, 8}}, {{2, 4}, {0, 4}},
                                    {{0, 2}, {2, 4}}, {{1, 2}, {0, 2}}, {{0, 1}, {1, 2}}};
  return header.interlaced ? std::span<const Pass>(kAdam7) : kWhole;
}

void decode_pass(const EncodedFile& file, const Pass& pass, Inflater& inflater, Rect region,
                 const View& out) {
  const Header& header = header_of(file);
  const std::size_t row_bytes = header.row_bytes(pass.columns.count_before(file.size.width));
  const int first = pass.columns.count_before(region.x);
  const int end = pass.columns.count_before(right(region));
  const std::size_t needed = header.row_bytes(end) - 1;
  std::vector<std::uint8_t> row(needed + sizeof(Bytes));
  std::vector<std::uint8_t> above(row.size());
  for (int index = 0; index < pass.row_count(file.size); ++index) {
    stop_if_dropped(index);
    const std::uint8_t* filtered = inflater.take(row_bytes);
    if (filtered[0] > kPaeth) throw BadFile("a row has an unknown filter");
    const int y = pass.rows.at(index);
    if (y >= bottom(region) || first >= end) continue;
    unfilter_row(filtered[0], filtered + 1, above.data(), needed, header.unit_bytes(), row.data());
    if (y >= region.y) {
      expand_row(header, row.data(), first, end, pointer_to<std::uint32_t>(out.at(pass.columns.at(first), y)),
                 pass.columns.step);
    }
    row.swap(above);
  }
}

}  // namespace

void decode_rows(const EncodedFile& file, Rect region, const View& out) {
  if (const std::string_view flaw = flaw_of(file); !flaw.empty()) throw BadFile(std::string(flaw));
  const Header& header = header_of(file);
  std::size_t total = 0;
  for (const Pass& pass : passes_of(header))
    total += pass.row_count(file.size) * header.row_bytes(pass.columns.count_before(file.size.width));
  Inflater inflater(StreamReader(file), total, header.row_bytes(file.size.width));
  for (const Pass& pass : passes_of(header))
    decode_pass(file, pass, inflater, is_empty(region) ? Rect{} : region, out);
  inflater.finish();
}

}  // namespace headrace::png
