#include "backend/cpu/opencv/loops.hpp"

namespace headrace::cpu {

void opencv_row(const ops::opencv::Hues& op, const Format& in, int x, std::span<std::uint32_t> row) {
  using ops::opencv::Hues;
  std::uint32_t* const words = row.data();
  const auto count = static_cast<int>(row.size());
  run_natively([=] {
    if (op.conversion == Hues::Conversion::ToHsv)
      return loop(0, count, [=](int i) { words[i] = Hues::to_hsv(words[i]); });
    const int in_vectors = clamped(op.in_vectors(in) - x, 0, count);
    const bool is_usual = op.conversion == Hues::Conversion::FromHsv && op.fused != 0;
    if (is_usual) loop(0, in_vectors, [=](int i) { words[i] = Hues{}.from_hsv(words[i], false); });
    loop(is_usual ? in_vectors : 0, count,
         [=](int i) { words[i] = op.converted(words[i], i >= in_vectors); });
  });
}

}  // namespace headrace::cpu
