#include "transforms/mixing.hpp"

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"
#include "core/rect.hpp"
#include "graph/record_colour.hpp"
#include "graph/record_composite.hpp"
#include "headrace/transforms/policies.hpp"
#include "transforms/distributions.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {

void Mixing::check(std::string_view transform, double alpha) {
  if (!(alpha >= 1e-30 && alpha <= 1e9))
    refuse("{}: alpha is {}; it must be from 1e-30 to 1e9", transform, alpha);
}

Mixing Mixing::blending(Sample& sample, double alpha) {
  check("MixUp", alpha);
  Random random = sample.next_random();
  const double weight = draw::symmetric_beta(random, alpha);
  sample.note("MixUp", {{"lam", weight}});
  return {weight, std::nullopt};
}

Mixing Mixing::pasting(Sample& sample, double alpha, Size size) {
  check("CutMix", alpha);
  if (size.width < 1 || size.height < 1)
    refuse("CutMix: the images are {}x{}; they must not be empty", size.width, size.height);
  Random random = sample.next_random();
  const double reach = std::sqrt(1 - draw::symmetric_beta(random, alpha)) / 2;
  const auto span = [&](int length) {
    const int middle = random.integer(0, length - 1);
    const auto half = static_cast<int>(reach * length);
    return std::pair(std::max(0, middle - half), std::min(length, middle + half));
  };
  const auto [left, right] = span(size.width);
  const auto [top, bottom] = span(size.height);
  const Rect rect{left, top, right - left, bottom - top};
  const double weight = 1 - static_cast<double>(area(rect)) / static_cast<double>(area(whole(size)));
  sample.note("CutMix", {{"x1", left}, {"y1", top}, {"x2", right}, {"y2", bottom}, {"lam_adjusted", weight}});
  return {weight, rect};
}

Batch Mixing::apply(const Batch& batch) const {
  const std::vector<Image>& images = batch.images();
  if (images.empty() || batch.shape().empty()) return batch;
  const std::size_t frames = images.size() / static_cast<std::size_t>(batch.shape().front());
  return batch.map([&](const Image& image, std::size_t i) {
    const Image& other = images[(i + images.size() - frames) % images.size()];
    // A good image is not mixed with a bad file's stand-in, which would make it fail too.
    if (is_stand_in(image) || is_stand_in(other)) return image;
    return rect ? paste(image, other, *rect) : mix(image, other, weight);
  });
}

Mixed mix_up(const Batch& batch, double alpha, std::uint64_t seed) {
  Sample sample{.items = {}, .position = first_position(seed)};
  const Mixing mixing = Mixing::blending(sample, alpha);
  return {mixing.apply(batch), mixing.weight};
}

Mixed cut_mix(const Batch& batch, double alpha, std::uint64_t seed) {
  const auto good = std::ranges::find_if_not(batch.images(), is_stand_in);
  if (good == batch.images().end()) return {batch, 1};
  Sample sample{.items = {}, .position = first_position(seed)};
  const Mixing mixing = Mixing::pasting(sample, alpha, good->size());
  return {mixing.apply(batch), mixing.weight};
}

}  // namespace headrace::transforms
