#include "backend/cpu/filter_rows.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/filter_rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first, to compile the rest once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace hn = hwy::HWY_NAMESPACE;

template <int Channel, class D, class V>
HWY_INLINE void add_tap(D d, V words, V weight, V& sum) {
  sum = hn::Add(sum, hn::Mul(hn::And(hn::ShiftRight<8 * Channel>(words), hn::Set(d, 255)), weight));
}

template <int Channel, class D, class V>
HWY_INLINE V level_in_word(D d, V sum) {
  return hn::ShiftLeft<8 * Channel>(
      hn::Clamp(hn::ShiftRight<kWeightBits>(sum), hn::Zero(d), hn::Set(d, 255)));
}

// A lane is a pixel, and each channel has its own sum, so nothing moves between lanes.
template <int Channels, class D>
HWY_INLINE void filter_with(D d, WordRows in, Taps taps, Size size, WordRows out) {
  const auto lanes = static_cast<int>(hn::Lanes(d));
  for (int y = 0; y < size.height; ++y) {
    const Span span = taps.spans[y];
    const std::int32_t* weights = taps.weights + taps.index(y, 0);
    for (int next = 0; next < size.width; next += lanes) {
      const int x = std::min(next, size.width - lanes);  // The last vector overlaps the one before.
      auto sum0 = hn::Set(d, kHalfWeight);
      auto sum1 = sum0;
      auto sum2 = sum0;
      auto sum3 = sum0;
      for (int k = 0; k < span.count; ++k) {
        const auto words = hn::LoadU(d, reinterpret_cast<const std::int32_t*>(in[span.first + k] + x));
        const auto weight = hn::Set(d, weights[k]);
        add_tap<0>(d, words, weight, sum0);
        if (Channels > 1) add_tap<1>(d, words, weight, sum1);
        if (Channels > 2) add_tap<2>(d, words, weight, sum2);
        if (Channels > 3) add_tap<3>(d, words, weight, sum3);
      }
      hn::StoreU(hn::Or(hn::Or(level_in_word<0>(d, sum0), level_in_word<1>(d, sum1)),
                        hn::Or(level_in_word<2>(d, sum2), level_in_word<3>(d, sum3))),
                 d, reinterpret_cast<std::int32_t*>(out[y] + x));
    }
  }
}

void filter_words(WordRows in, const Taps& taps, int channels, Size size, WordRows out) {
  const hn::CappedTag<std::int32_t, 16> d;
  if (size.width < static_cast<int>(hn::Lanes(d)))
    return filter_with<4>(hn::CappedTag<std::int32_t, 1>(), in, taps, size, out);
  if (channels == 1) return filter_with<1>(d, in, taps, size, out);
  if (channels <= 3) return filter_with<3>(d, in, taps, size, out);
  filter_with<4>(d, in, taps, size, out);
}

void transpose_words(WordRows in, Size size, WordRows out) {
  Size done;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<std::uint32_t, 4> d;
  done = {size.width / 4 * 4, size.height / 4 * 4};
  for (int y = 0; y < done.height; y += 4) {
    for (int x = 0; x < done.width; x += 4) {
      const auto row0 = hn::LoadU(d, in[y] + x);
      const auto row1 = hn::LoadU(d, in[y + 1] + x);
      const auto row2 = hn::LoadU(d, in[y + 2] + x);
      const auto row3 = hn::LoadU(d, in[y + 3] + x);
      const auto left_even = hn::InterleaveLower(d, row0, row2);
      const auto left_odd = hn::InterleaveLower(d, row1, row3);
      const auto right_even = hn::InterleaveUpper(d, row0, row2);
      const auto right_odd = hn::InterleaveUpper(d, row1, row3);
      hn::StoreU(hn::InterleaveLower(d, left_even, left_odd), d, out[x] + y);
      hn::StoreU(hn::InterleaveUpper(d, left_even, left_odd), d, out[x + 1] + y);
      hn::StoreU(hn::InterleaveLower(d, right_even, right_odd), d, out[x + 2] + y);
      hn::StoreU(hn::InterleaveUpper(d, right_even, right_odd), d, out[x + 3] + y);
    }
  }
#endif
  for (int y = 0; y < size.height; ++y) {
    for (int x = y < done.height ? done.width : 0; x < size.width; ++x) out[x][y] = in[y][x];
  }
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(filter_words);
HWY_EXPORT(transpose_words);

void filter_rows(WordRows in, const Taps& taps, int channels, Size size, WordRows out) {
  HWY_DYNAMIC_DISPATCH(filter_words)(in, taps, channels, size, out);
}

void transpose(WordRows in, Size size, WordRows out) { HWY_DYNAMIC_DISPATCH(transpose_words)(in, size, out); }

}  // namespace headrace::cpu
#endif
