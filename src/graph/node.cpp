// Nodes that are an operation on another.
#include "graph/node.hpp"

#include <vector>

#include "core/recycling_allocator.hpp"

namespace headrace {
namespace {

// Freeing a node frees its inputs by recursion. Up to this depth, that stays well within a thread's stack.
constexpr int kMostRecursion = 64;

struct OperationNode : Node {
  OperationNode(const Format& format, const Op& op, const Image& input, const std::optional<Image>& other)
      : Node(format, op, node_of(input), other ? &node_of(*other) : nullptr),
        owned_input(ImageAccess::node(input)),
        owned_other(other ? ImageAccess::node(*other) : nullptr) {
    owns_inputs = true;
  }
  OperationNode(const OperationNode&) = delete;
  OperationNode& operator=(const OperationNode&) = delete;

  // The first deep node to be destroyed frees its inputs in a loop, instead of by recursion.
  ~OperationNode() {
    if (depth <= kMostRecursion) return;
    using Inputs = std::vector<std::shared_ptr<const Node>>;
    static thread_local Inputs* waiting = nullptr;
    Inputs inputs;
    if (waiting == nullptr) waiting = &inputs;
    waiting->push_back(std::move(owned_input));
    if (owned_other) waiting->push_back(std::move(owned_other));
    if (waiting != &inputs) return;
    while (!inputs.empty()) {
      const std::shared_ptr<const Node> next = std::move(inputs.back());
      inputs.pop_back();
    }
    waiting = nullptr;
  }

  std::shared_ptr<const Node> owned_input;
  std::shared_ptr<const Node> owned_other;
};

const OperationNode& recorded(const Node& node) { return static_cast<const OperationNode&>(node); }

void require_one_gpu(const Node& first, const Node& second) {
  if (first.on_gpu != nullptr && second.on_gpu != nullptr &&
      first.on_gpu->device() != second.on_gpu->device()) {
    refuse<DeviceError>("one image is on {} and the other on {}; copy one with Tensor.to()",
                        first.on_gpu->device().str(), second.on_gpu->device().str());
  }
}

}  // namespace

Node::Node(const Format& format, const Op& op, const Node& input, const Node* other)
    : format(format),
      op(op),
      input(&input),
      other(other),
      source(input.source),
      on_gpu(input.on_gpu),
      depth(input.depth + 1),
      is_mixed(input.is_mixed),
      has_file(input.has_file) {
  if (other == nullptr) return;
  if (on_gpu == nullptr) on_gpu = other->on_gpu;
  depth = std::max(depth, other->depth + 1);
  is_mixed |= other->is_mixed || other->source != source;
  has_file |= other->has_file;
}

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

Image input_of(const Image& image) {
  const Node& node = node_of(image);
  if (node.owns_inputs) return ImageAccess::make(recorded(node).owned_input);
  return ImageAccess::make({ImageAccess::node(image), node.input});
}

Image other_input_of(const Image& image) {
  const Node& node = node_of(image);
  if (node.owns_inputs) return ImageAccess::make(recorded(node).owned_other);
  return ImageAccess::make({ImageAccess::node(image), node.other});
}

Image record(const Image& input, const Op& op, const std::optional<Image>& other) {
  const Node& from = node_of(input);
  if (other) require_one_gpu(from, node_of(*other));
  Format format;
  op.visit([&]<class T>(const T& operation) {
    if (other.has_value() != BinaryOp<T>) refuse("{}: wrong number of inputs", T::name);
    if (!TakesUInt16<T> && (from.format.wide || (other && node_of(*other).format.wide)))
      refuse("{}: it takes no 16-bit integers; cast them to a float type first", T::name);
    if constexpr (BinaryOp<T>) {
      format = operation.output(from.format, node_of(*other).format);
    } else {
      format = operation.output(from.format);
    }
    if (format.size != from.format.size && !std::is_base_of_v<ReduceOp, T>) check_size(T::name, format.size);
  });
  return ImageAccess::make(
      std::allocate_shared<OperationNode>(RecyclingAllocator<OperationNode>(), format, op, input, other));
}

}  // namespace headrace
