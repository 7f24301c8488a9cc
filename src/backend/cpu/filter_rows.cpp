#include "backend/cpu/filter_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/filter_rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first, to compile the rest once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::cpu::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace hn = hwy::HWY_NAMESPACE;

// Sums `count` runs of bytes, `step` apart, into one vector's worth of bytes.
template <class D>
HWY_INLINE void weigh(D d, Address in, std::int64_t step, const std::int32_t* weights, int count,
                      std::uint8_t* out) {
  const hn::Rebind<std::uint8_t, D> bytes;
  auto sum = hn::Set(d, kHalfWeight);
  for (int k = 0; k < count; ++k, in += static_cast<Address>(step)) {
    sum = hn::Add(sum, hn::Mul(hn::PromoteTo(d, hn::LoadU(bytes, pointer_to<const std::uint8_t>(in))),
                               hn::Set(d, weights[k])));
  }
  hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<kWeightBits>(sum)), bytes, out);
}

HWY_INLINE void weigh_pixel(Address in, std::int64_t step, const std::int32_t* weights, int count,
                            std::uint32_t* out) {
  const hn::CappedTag<std::int32_t, 4> d;
  for (std::size_t c = 0; c < 4; c += hn::Lanes(d))
    weigh(d, in + c, step, weights, count, reinterpret_cast<std::uint8_t*>(out) + c);
}

void across(Address row, const Taps& taps, std::span<std::uint32_t> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    const Span span = taps.spans[i];
    weigh_pixel(row + Address{4} * span.first, 4, taps.weights + i * taps.output_step, span.count, &out[i]);
  }
}

void down(Address first_row, std::int64_t row_step, std::span<const std::int32_t> weights,
          std::span<std::uint32_t> out) {
  const hn::ScalableTag<std::int32_t> d;
  const auto count = static_cast<int>(weights.size());
  std::size_t done = 0;
  for (; done + hn::Lanes(d) <= out.size_bytes(); done += hn::Lanes(d)) {
    weigh(d, first_row + done, row_step, weights.data(), count,
          reinterpret_cast<std::uint8_t*>(out.data()) + done);
  }
  for (std::size_t i = done / 4; i < out.size(); ++i)
    weigh_pixel(first_row + 4 * i, row_step, weights.data(), count, &out[i]);
}

}  // namespace headrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace::cpu {

HWY_EXPORT(across);
HWY_EXPORT(down);

void filter_across(Address row, const Taps& taps, std::span<std::uint32_t> out) {
  HWY_DYNAMIC_DISPATCH(across)(row, taps, out);
}

void filter_down(Address first_row, std::int64_t row_step, std::span<const std::int32_t> weights,
                 std::span<std::uint32_t> out) {
  HWY_DYNAMIC_DISPATCH(down)(first_row, row_step, weights, out);
}

}  // namespace headrace::cpu
#endif
