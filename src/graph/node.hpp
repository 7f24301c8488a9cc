// What an Image points to: a source, or an operation on another node.
#pragma once

#include <memory>

#include "codecs/source.hpp"
#include "ops/op.hpp"

namespace headrace {

struct Node {
  Format format;
  Op op;
  /// Null for a source.
  std::shared_ptr<const Node> input;
  /// The second input of a binary operation.
  std::shared_ptr<const Node> other = nullptr;
  /// The source at the start of the chain of first inputs. The inputs keep `source`, `partner` and `on_gpu`
  /// alive.
  const Source* source = nullptr;
  /// Another source that it is mixed with, if any.
  const Source* partner = nullptr;
  /// A source's pixels on a GPU, if any. All such are on one device.
  const Tensor* on_gpu = nullptr;
  int depth = 0;

  explicit Node(const Format& of_source) : format(of_source) {}
  /// The caller sets `format` afterwards.
  Node(const Op& operation, const std::shared_ptr<const Node>& from)
      : op(operation),
        input(from),
        source(from->source),
        partner(from->partner),
        on_gpu(from->on_gpu),
        depth(from->depth + 1) {}

  /// The part of the input from which `wanted` is made.
  Rect needs(Rect wanted) const;
  Rect needs_of_other(Rect wanted) const;
};

struct ImageAccess {
  static Image make(std::shared_ptr<const Node> node) { return Image(std::move(node)); }
  static const std::shared_ptr<const Node>& node(const Image& image) { return image.node_; }
};

inline const Node& node_of(const Image& image) { return *ImageAccess::node(image); }

/// The image that `op` makes of `input`, and of `other` if it is binary.
Image record(const Image& input, const Op& op, const std::optional<Image>& other = std::nullopt);

/// The image of a source as it is.
Image from_source(Source source, const Format& format);

/// What the header of an encoded source says.
Format format_of_file(const Source& source);

/// The image in `file`, or nothing if we have no decoder for it. Throws DecodeError past the limit on pixels.
std::optional<Image> open_file(SharedBytes file, std::string name);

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
