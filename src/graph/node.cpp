// Nodes that are an operation on another.
#include "graph/node.hpp"

#include <vector>

#include "core/recycling_allocator.hpp"

namespace headrace {
namespace {

// Freeing a node frees its inputs by recursion. Up to this depth, that stays well within a thread's stack.
constexpr int kMostRecursion = 64;

struct OperationNode : Node {
  using Node::Node;
  OperationNode(const OperationNode&) = delete;
  OperationNode& operator=(const OperationNode&) = delete;

  // The first deep node to be destroyed frees its inputs in a loop, instead of by recursion.
  ~OperationNode() {
    if (depth <= kMostRecursion) return;
    using Inputs = std::vector<std::shared_ptr<const Node>>;
    static thread_local Inputs* waiting = nullptr;
    Inputs inputs;
    if (waiting == nullptr) waiting = &inputs;
    waiting->push_back(std::move(input));
    if (other) waiting->push_back(std::move(other));
    if (waiting != &inputs) return;
    while (!inputs.empty()) {
      const std::shared_ptr<const Node> next = std::move(inputs.back());
      inputs.pop_back();
    }
    waiting = nullptr;
  }
};

void join(Node& node, const Image& image) {
  node.other = ImageAccess::node(image);
  const Node& other = *node.other;
  if (node.on_gpu != nullptr && other.on_gpu != nullptr && node.on_gpu->device() != other.on_gpu->device()) {
    refuse<DeviceError>("one image is on {} and the other on {}; copy one with Tensor.to()",
                        node.on_gpu->device().str(), other.on_gpu->device().str());
  }
  if (node.on_gpu == nullptr) node.on_gpu = other.on_gpu;
  if (other.source != node.source && other.format.size != kLevelsSize) node.partner = other.source;
  node.depth = std::max(node.depth, other.depth + 1);
}

}  // namespace

Rect Node::needs(Rect wanted) const {
  Rect needed;
  if (is_empty(wanted)) return needed;
  op.visit([&]<class T>(const T& operation) {
    if constexpr (std::is_base_of_v<ViewOp, T>) {
      needed = operation.map(input->format).apply(wanted);
    } else {
      needed = operation.needs(wanted, input->format);
    }
  });
  return needed;
}

Rect Node::needs_of_other(Rect wanted) const {
  Rect needed;
  op.visit([&]<class T>(const T& operation) {
    if constexpr (BinaryOp<T>) needed = is_empty(wanted) ? Rect{} : operation.needs_of_other(wanted);
  });
  return needed;
}

Image record(const Image& input, const Op& op, const std::optional<Image>& other) {
  const Node& from = node_of(input);
  auto made =
      std::allocate_shared<OperationNode>(RecyclingAllocator<OperationNode>(), op, ImageAccess::node(input));
  Node& node = *made;
  if (other) join(node, *other);
  op.visit([&]<class T>(const T& operation) {
    if (other.has_value() != BinaryOp<T>) refuse("{}: wrong number of inputs", T::name);
    if (!TakesUInt16<T> && (from.format.wide || (other && node_of(*other).format.wide)))
      refuse("{}: it takes no 16-bit integers; cast them to a float type first", T::name);
    if constexpr (BinaryOp<T>) {
      node.format = operation.output(from.format, node.other->format);
    } else {
      node.format = operation.output(from.format);
    }
    if (node.format.size != from.format.size && !std::is_base_of_v<ReduceOp, T>)
      check_size(T::name, node.format.size);
  });
  return ImageAccess::make(std::move(made));
}

}  // namespace headrace
