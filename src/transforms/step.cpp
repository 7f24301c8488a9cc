#include "transforms/step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/ranges.hpp"
#include "graph/node.hpp"

namespace headrace::transforms {
namespace {

/// Throws the current error again, as the same kind, with the sample's place in its message.
[[noreturn]] void blame_sample(std::size_t index, const std::invalid_argument& error) {
  const std::string message = fmt::format("{} (in sample {} of the batch)", error.what(), index);
  if (dynamic_cast<const WrongType*>(&error) != nullptr) throw WrongType(message);
  if (dynamic_cast<const Unrecordable*>(&error) != nullptr) throw Unrecordable(message);
  throw std::invalid_argument(message);
}

}  // namespace

void run_on_sample(const Transform& transform, Sample& sample) {
  for (const Item& item : sample.items) {
    if (node_of(item.image).format.wide)
      throw Unrecordable(
          "transforms are not recorded for 16-bit integers; convert the image to L or RGB first");
  }
  Step::of(transform).run(sample);
}

Image Transform::operator()(const Image& image, std::uint64_t seed) const {
  Sample sample{.items = {{image}}, .position = first_position(seed)};
  run_on_sample(*this, sample);
  return sample.items.front().image;
}

Batch Transform::operator()(const Batch& batch, std::uint64_t seed, std::uint64_t first_index) const {
  return run_on_batch(*this, batch, {.items = {}, .position = first_position(seed), .index = first_index});
}

Batch run_on_batch(const Transform& transform, const Batch& batch, const Sample& first) {
  const std::vector<Image>& images = batch.images();
  if (images.empty()) return batch;
  const std::size_t samples = batch.shape().empty() ? 1 : static_cast<std::size_t>(batch.shape().front());
  const std::size_t frames = images.size() / samples;

  std::vector<std::optional<Image>> made(images.size());
  const auto run = [&](const Ranges::Range& range) {
    Sample sample = first;
    for (std::size_t i = range.first; i < range.first + range.count; ++i) {
      sample.position = first.position;
      sample.index = first.index + i;
      sample.items.clear();
      for (std::size_t frame = 0; frame < frames; ++frame)
        sample.items.push_back({images[i * frames + frame]});
      try {
        run_on_sample(transform, sample);
      } catch (const std::invalid_argument& error) {
        blame_sample(i, error);
      }
      for (std::size_t frame = 0; frame < frames; ++frame)
        made[i * frames + frame] = std::move(sample.items.at(frame).image);
    }
  };
  // A trace lists draws in order, and a clip's frames take turns, so they form no chains.
  if (first.trace != nullptr || frames > 1) {
    run({0, 0, samples});
  } else {
    Ranges(samples).in_parallel([&](const Ranges::Range& range) {
      const RecordingInChains chains;
      run(range);
    });
  }
  std::vector<Image> results;
  results.reserve(made.size());
  for (std::optional<Image>& image : made) results.push_back(*std::move(image));
  return Batch(std::move(results), batch.shape());
}

Transform compose(std::vector<Transform> transforms) {
  std::uint64_t positions = 0;
  for (const Transform& transform : transforms) positions += Step::of(transform).positions;
  auto run = [transforms = std::move(transforms)](Sample& sample) {
    for (const Transform& transform : transforms) Step::of(transform).run(sample);
  };
  return Step{std::move(run), positions}.finish();
}

Transform by_role(PerRole<Transform> transforms) {
  return for_each_item([transforms = std::move(transforms)](const Item& item) {
    Sample alone{.items = {item}};
    Step::of(transforms[item.role()]).run(alone);
    return alone.items.front();
  });
}

Transform in_place(Transform transform) {
  const std::uint64_t positions = Step::of(transform).positions;
  auto run = [transform = std::move(transform)](Sample& sample) {
    const auto is_shared = [](const Item& item) { return item.sharing != Sharing::Nothing; };
    const auto before = std::ranges::any_of(sample.items, is_shared) ? sample.items : std::vector<Item>{};
    Step::of(transform).run(sample);
    for (std::size_t i = 0; i < before.size(); ++i) {
      Item& item = sample.items[i];
      if (!is_shared(before[i]) || is_shared(item) || item.role() == Role::Picture) continue;
      sample.writes.push_back({i, before[i].left, before[i].top, item.image});
      item = before[i];
      item.image = sample.writes.back().pixels;
    }
  };
  return Step{std::move(run), positions}.finish();
}

Transform unrecordable(std::string message) {
  return for_each_item([message = std::move(message)](const Item&) -> Item { throw Unrecordable(message); });
}

}  // namespace headrace::transforms
