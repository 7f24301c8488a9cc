#include "transforms/choice.hpp"

#include <numeric>
#include <utility>

#include "core/errors.hpp"
#include "headrace/transforms/policies.hpp"
#include "transforms/checks.hpp"
#include "transforms/distributions.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {

Selector::Selector(std::string_view name, int count, std::function<std::vector<int>(Random&)> draw)
    : name_(name), draw_(std::move(draw)) {
  if (count < 1) refuse("{}: transforms is empty; pass at least one", name);
}

Selector Selector::all_or_none(int count, double probability) {
  check_share("RandomApply", "p", probability);
  return {"RandomApply", count, [=](Random& random) {
            std::vector<int> members(random.chance(probability) ? static_cast<std::size_t>(count) : 0);
            std::iota(members.begin(), members.end(), 0);
            return members;
          }};
}

Selector Selector::one(int count, std::vector<double> weights) {
  if (weights.empty()) weights.assign(static_cast<std::size_t>(count), 1);
  if (count > 0) check_weights("RandomChoice", weights, static_cast<std::size_t>(count));
  return {"RandomChoice", count, [weights = std::move(weights)](Random& random) {
            return std::vector{static_cast<int>(draw::weighted(random, weights))};
          }};
}

Selector Selector::shuffled(int count) {
  return {"RandomOrder", count, [=](Random& random) { return draw::permutation(random, count); }};
}

Selector::Pick Selector::pick(Sample& sample) const {
  const std::uint64_t position = derive(~sample.position, 0);
  Random random = sample.next_random();
  std::vector<int> members = draw_(random);
  for (const int member : members) sample.note(name_, {{"member", member}});
  return {std::move(members), position};
}

Transform Selector::over(std::vector<Transform> members) const {
  auto run = [selector = *this, members = std::move(members)](Sample& sample) {
    const Pick picked = selector.pick(sample);
    const std::uint64_t next = std::exchange(sample.position, picked.position);
    for (const int member : picked.members)
      Step::of(members.at(static_cast<std::size_t>(member))).run(sample);
    sample.position = next;
  };
  return Step{std::move(run), 1}.finish();
}

Transform random_apply(std::vector<Transform> transforms, double probability) {
  const Selector selector = Selector::all_or_none(static_cast<int>(transforms.size()), probability);
  return selector.over(std::move(transforms));
}

Transform random_choice(std::vector<Transform> transforms, std::vector<double> weights) {
  const Selector selector = Selector::one(static_cast<int>(transforms.size()), std::move(weights));
  return selector.over(std::move(transforms));
}

Transform random_order(std::vector<Transform> transforms) {
  const Selector selector = Selector::shuffled(static_cast<int>(transforms.size()));
  return selector.over(std::move(transforms));
}

}  // namespace headrace::transforms
