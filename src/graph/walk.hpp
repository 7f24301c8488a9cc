// Going through a graph of nodes without recursion, since a chain can be longer than any thread's stack.
#pragma once

#include <vector>

#include "core/address_map.hpp"
#include "graph/node.hpp"

namespace headrace {

/// A node, and the places of its inputs in a NodeList, or -1.
struct Listed {
  const Node* node;
  int input = -1;
  int other = -1;
  /// How often it is a root or an input.
  int uses = 1;
};

/// A graph as one array, with each node once and after its inputs.
class NodeList {
 public:
  /// Lists what is new of the nodes under `root`, and gives the root's place. If it is the `only_root`, a
  /// plain chain is listed without any search.
  int add(const Node& root, bool only_root = false);
  /// Keeps the memory.
  void clear();

  const std::vector<Listed>& nodes() const { return nodes_; }

 private:
  std::vector<Listed> nodes_;
  /// From the root to the node in hand.
  std::vector<Listed> path_;
  AddressMap places_;
};

/// Finds the sources of images, and sorts the images into sets so that no two sets share a costly one.
class SourceSets {
 public:
  struct Found {
    const Source* source;
    int member;
  };

  explicit SourceSets(std::size_t images) : members_(images) {}

  /// Gives a member of the image's set. Null stands for an image without sources.
  int add(const Node* image);
  /// The lowest member of a set, which names it until the next add().
  int set_of(int member);
  /// Each once, in the order of the images that brought them. Tables and constants may be missing, and one
  /// frame of a video stands for all of its run.
  const std::vector<Found>& sources() const { return sources_; }

 private:
  int new_member();
  int member_for(const Node& node);

  /// Members are sources and mixed nodes. Each points to a lower one of its set, or to itself.
  std::vector<int> parents_;
  AddressMap members_;
  std::vector<Found> sources_;
  std::vector<const Node*> waiting_;
};

}  // namespace headrace
