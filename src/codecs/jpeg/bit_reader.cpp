#include "codecs/jpeg/bit_reader.hpp"

#include <algorithm>
#include <bit>

namespace headrace::jpeg {
namespace {

HostCode::Step step_of(Symbol symbol) {
  return {static_cast<std::uint8_t>(symbol.bits()), static_cast<std::uint8_t>(symbol.advance()),
          static_cast<std::uint16_t>((1 << symbol.size()) - 1)};
}

// Writes the strides of `bits` bits that start with `step`, one for each value of the bits after its code.
void fill_strides(HostCode& code, HostCode::Step step, int spare_bits, HostCode::Stride* out) {
  const HostCode::Stride alone{step.bits, step.advance, 0};
  const int rest_bits = spare_bits - std::countr_one(step.ones);
  const int rests = 1 << (step.advance == kBlockSize ? 0 : std::max(rest_bits, 0));
  for (int i = 0; i < 1 << spare_bits; ++i) {
    const HostCode::Stride rest = code.strides[rests + (i & (rests - 1))];
    const HostCode::Stride both{static_cast<std::uint8_t>(step.bits + rest.bits),
                                static_cast<std::uint8_t>(step.advance + rest.advance),
                                static_cast<std::uint8_t>(step.advance + rest.lead)};
    out[i] = rest.bits != 0 && both.bits <= HostCode::kMostBits ? both : alone;
  }
}

// Calls `visit(code, length, step)` for each code of at most `longest` bits whose step may be in a table.
template <class Visit>
void for_short_codes(const HostCode& code, int longest, Visit visit) {
  const std::uint8_t* symbol = code.spec.symbols;
  for (int length = 1, bits = 0; length <= longest; ++length, bits *= 2) {
    for (int i = 0; i < code.spec.counts[length - 1]; ++i, ++bits) {
      const HostCode::Step step = step_of(Symbol::make(length, *symbol++, code.dc));
      if (step.bits <= HostCode::kMostBits) visit(bits, length, step);
    }
  }
}

}  // namespace

HostCode::HostCode(const HuffmanSpec& spec, bool dc) : spec(spec), dc(dc), steps{} {
  for_short_codes(*this, kBits, [&](int code, int length, Step step) {
    std::fill_n(steps + (code << (kBits - length)), 1 << (kBits - length), step);
  });
  if (dc) return;
  std::ranges::fill(strides, Stride{0, 0, kBlockSize});
  for (int bits = 1; bits <= kBits; ++bits) {
    for_short_codes(*this, bits, [&](int code, int length, Step step) {
      fill_strides(*this, step, bits - length, strides + (1 << bits) + (code << (bits - length)));
    });
  }
}

HostCode::Step HostCode::search(std::uint64_t window) const {
  for (int length = 1, first = 0, before = 0; length <= kLongestCode; ++length) {
    const int count = spec.counts[length - 1];
    const int rank = static_cast<int>(window >> (64 - length)) - first;
    if (rank < count) return step_of(Symbol::make(length, spec.symbols[before + rank], dc));
    first = 2 * (first + count);
    before += count;
  }
  return step_of(HuffmanTable::invalid(dc));
}

}  // namespace headrace::jpeg
