#include "graph/exif.hpp"

#include "codecs/orientation.hpp"
#include "graph/node.hpp"

namespace headrace {
namespace {

int known_orientation(int tag) { return tag >= 2 && tag <= 8 ? tag : 1; }

}  // namespace

int orientation_of(const Image& image) {
  std::optional<int> tag;
  for (const Node* node = &node_of(image); node->input != nullptr && !tag; node = node->input)
    node->op.visit<ops::Orientation>([&](const auto& op) { tag = op.tag; });
  return known_orientation(tag ? *tag : read_orientation(*node_of(image).source));
}

Image with_orientation(const Image& image, int tag) {
  tag = known_orientation(tag);
  return tag == orientation_of(image) ? image : record(image, ops::Orientation{{}, tag});
}

Image Image::exif_transpose() const {
  constexpr Transpose kFromTagTwo[] = {
      Transpose::FlipLeftRight, Transpose::Rotate180,  Transpose::FlipTopBottom, Transpose::Transpose,
      Transpose::Rotate270,     Transpose::Transverse, Transpose::Rotate90};
  const int tag = orientation_of(*this);
  return tag == 1 ? *this : record(transpose(kFromTagTwo[tag - 2]), ops::Orientation{});
}

}  // namespace headrace
