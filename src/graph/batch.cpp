#include "headrace/batch.hpp"

#include "core/interruption.hpp"
#include "core/ranges.hpp"
#include "core/release.hpp"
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

// Freeing an image is a row of cache misses, if other threads made it. In a tight loop of batches those
// threads are still awake, and can share the work.
Batch::~Batch() {
  const Ranges ranges(images_.size());
  if (ranges.size() == 1 || postponed_releases != nullptr) return;
  std::vector<Releases> postponed;
  try {
    if (!is_pool_awake()) return;
    postponed.resize(ranges.size());
    const Interruptible never([] {});
    ranges.in_parallel([&](const Ranges::Range& range) {
      postponed[range.number].reserve(range.count);
      postponed_releases = &postponed[range.number];
      for (Image& image : std::span(images_).subspan(range.first, range.count)) {
        const Node* node = ImageAccess::node(image).get();
        if (node != nullptr && node->has_file && !node->is_mixed) image = ImageAccess::make(nullptr);
      }
      postponed_releases = nullptr;
    });
  } catch (const std::exception&) {
    // What is left is freed in the usual way.
  }
  for (const Releases& releases : postponed) {
    for (const Release& release : releases) __builtin_prefetch(release.object, 1);
    for (const Release& release : releases) release.run();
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
