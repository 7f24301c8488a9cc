// ByteSum over a row of words, with the widest vectors that the processor has.
#pragma once

#include <span>

#include "ops/taps.hpp"

namespace headrace::cpu {

/// Makes each output from the words that its taps name in `row`. The taps' weights lie side by side.
void filter_across(Address row, const Taps& taps, std::span<std::uint32_t> out);

/// Makes each output from the words at its position in one row for each weight.
void filter_down(Address first_row, std::int64_t row_step, std::span<const std::int32_t> weights,
                 std::span<std::uint32_t> out);

}  // namespace headrace::cpu
