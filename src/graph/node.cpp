// Nodes that are an operation on another.
#include "graph/node.hpp"

#include <vector>

#include "core/recycling_allocator.hpp"

namespace headrace {

struct OperationNode : Node {
  // Freeing a node frees its inputs by recursion. Up to this depth, that stays well within a thread's stack.
  static constexpr int kMostRecursion = 64;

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

// A node with room for later ones, whose inputs must all be in the chain. So it keeps nothing else alive.
struct Chain : OperationNode {
  // A usual recipe fits.
  static constexpr std::size_t kRoom = 7;

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `later` is filled as it is used.
  Chain(const Format& format, const Op& op, const Image& input, const std::optional<Image>& other)
      : OperationNode(format, op, input, other) {}

  bool holds(const Node* node) const {
    return node == nullptr || address_of(node) - address_of(this) < sizeof(Chain);
  }

  std::size_t count = 0;
  alignas(Node) std::byte later[kRoom][sizeof(Node)];
};

namespace {

const OperationNode& recorded(const Node& node) { return static_cast<const OperationNode&>(node); }

void require_one_gpu(const Node& first, const Node& second) {
  if (first.on_gpu != nullptr && second.on_gpu != nullptr &&
      first.on_gpu->device() != second.on_gpu->device()) {
    refuse<DeviceError>("one image is on {} and the other on {}; copy one with Tensor.to()",
                        first.on_gpu->device().str(), second.on_gpu->device().str());
  }
}

// The latest chain of this thread's RecordingInChains, if it has one.
thread_local constinit std::shared_ptr<Chain>* open_chain = nullptr;

static_assert(std::is_trivially_destructible_v<Node>);

std::shared_ptr<const Node> new_node(const Format& format, const Op& op, const Image& input,
                                     const std::optional<Image>& other) {
  if (open_chain == nullptr)
    return std::allocate_shared<OperationNode>(RecyclingAllocator<OperationNode>(), format, op, input, other);
  std::shared_ptr<Chain>& chain = *open_chain;
  const Node* second = other ? &node_of(*other) : nullptr;
  if (chain && chain->count < Chain::kRoom && chain->holds(&node_of(input)) && chain->holds(second))
    return {chain, new (chain->later[chain->count++]) Node(format, op, node_of(input), second)};
  return chain = std::make_shared<Chain>(format, op, input, other);
}

}  // namespace

RecordingInChains::RecordingInChains() : outer_(std::exchange(open_chain, &latest_)) {}

RecordingInChains::~RecordingInChains() { open_chain = outer_; }

Node::Node(const Format& format, const Op& op, const Node& input, const Node* other)
    : format(format),
      input(&input),
      other(other),
      source(input.source),
      on_gpu(input.on_gpu),
      depth(input.depth + 1),
      is_mixed(input.is_mixed),
      has_file(input.has_file),
      op(op) {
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
    if (from.format.carried != 0 && !TakesCarried<T>)
      refuse("{}: it takes no {}; convert it to float32 first", T::name, name_of(from.format.element_type()));
    if constexpr (BinaryOp<T>) {
      if (const Format& second = node_of(*other).format; second.carried != from.format.carried)
        refuse("{}: one image is {} and the other {}", T::name, from.format.description(),
               second.description());
      format = operation.output(from.format, node_of(*other).format);
    } else {
      format = operation.output(from.format);
    }
    if (format.size != from.format.size && !std::is_base_of_v<ReduceOp, T>) check_size(T::name, format.size);
  });
  return ImageAccess::make(new_node(format, op, input, other));
}

}  // namespace headrace
