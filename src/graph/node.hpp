// What an Image points to: a source, or an operation on another node.
#pragma once

#include <memory>

#include "codecs/source.hpp"
#include "ops/op.hpp"

namespace headrace {

/// A node never changes. It owns its inputs, or else shares an owner with them, in a chain or a flat batch.
struct Node {
  Format format;
  /// Null for a source.
  const Node* input = nullptr;
  /// The second input of a binary operation.
  const Node* other = nullptr;
  /// The source at the start of the chain of first inputs.
  const Source* source = nullptr;
  /// A source's pixels on a GPU, if any. All such are on one device.
  const Tensor* on_gpu = nullptr;
  int depth = 0;
  /// A second input leads to another source than `source`.
  bool is_mixed = false;
  /// One of its sources is a file.
  bool has_file = false;
  bool owns_inputs = false;
  /// Last, so that the members above share few cache lines.
  Op op;

  Node(const Format& format, const Source& source)
      : format(format), source(&source), on_gpu(source.on_gpu()), has_file(source.encoded() != nullptr) {}
  Node(const Format& format, const Op& op, const Node& input, const Node* other);

  /// The part of the input from which `wanted` is made.
  Rect needs(Rect wanted) const;
  Rect needs_of_other(Rect wanted) const;
};

struct ImageAccess {
  static Image make(std::shared_ptr<const Node> node) { return Image(std::move(node)); }
  static const std::shared_ptr<const Node>& node(const Image& image) { return image.node_; }
};

inline const Node& node_of(const Image& image) { return *ImageAccess::node(image); }

/// An image that does not keep its node alive.
inline Image borrowed(const Node& node) { return ImageAccess::make({std::shared_ptr<void>(), &node}); }

/// The inputs of an image's last operation, which must have them.
Image input_of(const Image& image);
Image other_input_of(const Image& image);

/// The image that `op` makes of `input`, and of `other` if it is binary.
Image record(const Image& input, const Op& op, const std::optional<Image>& other = std::nullopt);

struct Chain;

/// While it lives, the operations that this thread records on one image after another share allocations.
/// That is for nodes that another thread will free, since the allocator cannot hand those back quickly.
class RecordingInChains {
 public:
  RecordingInChains();
  RecordingInChains(const RecordingInChains&) = delete;
  RecordingInChains& operator=(const RecordingInChains&) = delete;
  ~RecordingInChains();

 private:
  std::shared_ptr<Chain> latest_;
  std::shared_ptr<Chain>* outer_;
};

/// The image of a source as it is.
Image from_source(Source source, const Format& format);

/// What the header of an encoded source says.
Format format_of_file(const Source& source);

/// The image in `file`, or nothing if we have no decoder for it. Throws DecodeError past the limit on pixels.
std::optional<Image> open_file(SharedBytes file, std::string name);

/// The same for a frame of a video (see codecs/video/run.hpp).
std::optional<Image> open_frame(SharedBytes run, int packet, std::string name);

/// Throws DecodeError if a file of this size is past the limit on pixels.
void check_file_size(Size size, const Source& source);

/// The image of an HW or HWC tensor that nobody will change.
Image adopt_pixels(Tensor pixels, std::optional<Mode> mode, std::string name = {},
                   std::optional<Palette> palette = std::nullopt);

/// An RGB image that keeps a bad file's error until its pixels are asked for.
Image stand_in(std::string name, std::string reason);

inline bool is_stand_in(const Image& image) {
  return std::holds_alternative<StandIn>(node_of(image).source->content);
}

}  // namespace headrace
