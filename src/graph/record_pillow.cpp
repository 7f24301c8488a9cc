// Pillow's methods, as recorded operations.
#include "headrace/image.hpp"

#include "codecs/formats.hpp"
#include "graph/record_filtered.hpp"
#include "graph/record_torch.hpp"
#include "headrace/settings.hpp"

namespace headrace {
namespace {

Image open_or_throw(const SharedBytes& file, const std::string& name) {
  if (std::optional<Image> image = open_file(file, name)) return *image;
  throw DecodeError(name.empty() ? fmt::format("<{} bytes>", file.bytes.size()) : name,
                    file.bytes.empty() ? "the file is empty"
                                       : "not a still " + file_format_names() + " file, or it is damaged");
}

// Bytes are rounded between the passes of a resize, so their order shows in the result.
bool shrinks_height_first(Size in, Size out) {
  if (out.height >= in.height || get(Setting::PillowVersion) < 12) return false;
  if (get(Setting::PillowVersion) < 13) return in.height > std::int64_t{in.width} * 100;
  return in.height - out.height > (std::int64_t{in.width} - out.width) * 2;
}

}  // namespace

Image Image::open(const std::filesystem::path& path) { return open_or_throw(read_file(path), path.string()); }

Image Image::from_bytes(std::span<const std::uint8_t> bytes, std::shared_ptr<const void> owner,
                        const std::string& name) {
  if (!owner) return open_or_throw(copy_of(bytes), name);
  return open_or_throw({bytes, std::move(owner)}, name);
}

Size Image::size() const noexcept { return node_->format.size; }
Mode Image::mode() const noexcept { return node_->format.mode; }
int Image::channels() const noexcept { return node_->format.channels(); }
DType Image::dtype() const noexcept { return node_->format.dtype; }

Matrix Image::matrix() const {
  Matrix total = kIdentity;
  for (const Node* node = node_.get(); node->input != nullptr; node = node->input) {
    node->op.visit([&]<class T>(const T& op) {
      if constexpr (std::is_base_of_v<ViewOp, T>) {
        total = product(total, op.map(node->input->format).inverse().matrix());
      } else {
        total = product(total, op.matrix(node->input->format));
      }
    });
  }
  return total;
}

Image Image::crop(Rect rect) const { return crop_padded(*this, rect, Border::Constant, {}); }

Image Image::resize(Size size, Resampling filter, std::optional<Box> box) const {
  const Format& in = node_->format;
  ops::Resize op = ops::Resize::between(in.size, size, filter);
  if (box) std::ranges::transform(*box, op.box, [](double edge) { return static_cast<float>(edge); });
  op.output(in);
  op.vertical_first = shrinks_height_first(in.size, size) ? 1 : 0;
  if (!op.changes(false, in) && !op.changes(true, in)) return *this;
  op.filter = filter_for(*this, filter);
  if (op.filter == Resampling::Nearest && in.mode == Mode::I16) {
    const Axis across = op.axis(false, in);
    const Axis down = op.axis(true, in);
    return affine(size, {across.scale, 0, across.start, 0, down.scale, down.start});
  }
  return op.filter == Resampling::Nearest ? record(*this, op) : record_premultiplied(*this, op);
}

Image Image::transpose(Transpose method) const { return record(*this, ops::Reorient{{}, method}); }

}  // namespace headrace
