#include "headrace/batch.hpp"

#include "core/storage.hpp"
#include "core/thread_pool.hpp"
#include "graph/modes.hpp"
#include "graph/node.hpp"

namespace headrace {

Batch::Batch(std::vector<Image> images)
    : images_(std::move(images)), shape_{static_cast<std::int64_t>(images_.size())} {}

Batch::Batch(std::vector<Image> images, Shape shape) : images_(std::move(images)), shape_(std::move(shape)) {
  if (bytes_of(shape_, DType::UInt8) != images_.size()) {
    refuse("Batch: {} images do not make the shape ({})", images_.size(), listed(shape_));
  }
}

Batch Batch::open(std::span<const std::filesystem::path> paths, std::optional<Mode> mode) {
  std::vector<Image> images(paths.size(), stand_in({}, {}));
  parallel_for(paths.size(), [&](std::size_t i) {
    try {
      images[i] = Image::open(paths[i]);
      if (mode && names_transparency(images[i]) && !can_convert(images[i], *mode))
        images[i] = stand_in(paths[i].string(), "its transparent colour cannot be kept; open it as RGB or L");
    } catch (const DecodeError& error) {
      images[i] = stand_in(error.source(), error.reason());
    } catch (const std::filesystem::filesystem_error& error) {
      images[i] = stand_in(paths[i].string(), error.code().message());
    }
    if (mode) images[i] = images[i].convert(*mode);
  });
  return Batch(std::move(images));
}

Batch Batch::map(const std::function<Image(const Image&, std::size_t)>& function) const {
  std::vector<Image> results;
  results.reserve(images_.size());
  for (std::size_t i = 0; i < images_.size(); ++i) {
    try {
      results.push_back(function(images_[i], i));
    } catch (const std::invalid_argument& error) {
      if (!is_stand_in(images_[i]))
        refuse("{} (image {}, {})", error.what(), i, node_of(images_[i]).source->description());
      results.push_back(images_[i]);
    }
  }
  return {std::move(results), shape_};
}

}  // namespace headrace
