#include "graph/walk.hpp"

#include "codecs/frames.hpp"

namespace headrace {
namespace {

// Every image that shares a table or a constant can as well have its own.
bool is_cheap(const Source& source) {
  constexpr std::int64_t kFewPixels = 256;
  const auto* pixels = std::get_if<Tensor>(&source.content);
  return pixels != nullptr && pixels->shape()[0] * pixels->shape()[1] <= kFewPixels;
}

}  // namespace

int NodeList::add(const Node& root, bool only_root) {
  // A node can be reached twice only below a fork: a binary operation, or several roots.
  int forks = only_root ? 0 : 1;
  int place = -1;
  for (const Node* next = &root; next != nullptr || !path_.empty();) {
    if (next != nullptr) {
      place = forks > 0 ? places_[next] : -1;
      if (place >= 0) {
        ++nodes_[place].uses;
        next = nullptr;
      } else {
        path_.push_back({next});
        forks += next->other != nullptr ? 1 : 0;
        next = next->input;
      }
    } else if (Listed& last = path_.back(); last.node->other != nullptr && last.input < 0) {
      last.input = place;
      next = last.node->other;
    } else {
      (last.input < 0 ? last.input : last.other) = place;
      forks -= last.node->other != nullptr ? 1 : 0;
      place = static_cast<int>(nodes_.size());
      if (forks > 0) places_[last.node] = place;
      nodes_.push_back(last);
      path_.pop_back();
    }
  }
  return place;
}

void NodeList::clear() {
  nodes_.clear();
  places_.clear();
}

int SourceSets::add(const Node* image) {
  if (image == nullptr) return new_member();
  const int member = member_for(*image);
  while (!waiting_.empty()) {
    const Node& node = *waiting_.back();
    waiting_.pop_back();
    for (const Node* input : {node.input, node.other}) {
      if (input == nullptr || (!input->is_mixed && is_cheap(*input->source))) continue;
      const int theirs = set_of(member_for(*input));
      const int ours = set_of(member);
      parents_[std::max(ours, theirs)] = std::min(ours, theirs);
    }
  }
  return member;
}

int SourceSets::set_of(int member) {
  while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
  return member;
}

int SourceSets::new_member() { return parents_.emplace_back(static_cast<int>(parents_.size())); }

// The walk ends at a node that is not mixed, which stands for its one source.
int SourceSets::member_for(const Node& node) {
  int& member = members_[node.is_mixed ? &node : video::unit_of_decoding(*node.source)];
  if (member >= 0) return member;
  member = new_member();
  if (node.is_mixed) {
    waiting_.push_back(&node);
  } else {
    sources_.push_back({node.source, member});
  }
  return member;
}

}  // namespace headrace
