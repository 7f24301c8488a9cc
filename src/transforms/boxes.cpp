#include "transforms/boxes.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "transforms/checks.hpp"
#include "transforms/distributions.hpp"
#include "transforms/geometry.hpp"
#include "transforms/lengths.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {
namespace {

constexpr std::string_view kIouCrop = "RandomIoUCrop";

Box edges_of(Rect rect) {
  const double left = rect.x;
  const double top = rect.y;
  return {left, top, left + rect.width, top + rect.height};
}

bool holds_middle(const Box& crop, const Box& box) {
  const double x = (box[0] + box[2]) / 2;
  const double y = (box[1] + box[3]) / 2;
  return crop[0] < x && x < crop[2] && crop[1] < y && y < crop[3];
}

double intersection_over_union(const Box& a, const Box& b) {
  const auto size_of = [](const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const double shared = std::max(0.0, std::min(a[2], b[2]) - std::max(a[0], b[0])) *
                        std::max(0.0, std::min(a[3], b[3]) - std::max(a[1], b[1]));
  return shared / (size_of(a) + size_of(b) - shared);
}

std::optional<Rect> draw_iou_crop(Size size, const std::vector<Box>& boxes,
                                  const RandomIouCropOptions& options, Random& random) {
  // torchvision goes on for ever where no overlap can be reached and none is 1.
  constexpr int kRounds = 1000;
  const int last = static_cast<int>(options.overlaps.size()) - 1;
  for (int round = 0; round < kRounds; ++round) {
    const double overlap = options.overlaps[static_cast<std::size_t>(random.integer(0, last))];
    if (overlap >= 1) break;
    for (int trial = 0; trial < options.trials; ++trial) {
      const int width = truncated(size.width * draw::uniform(random, options.scale));
      const int height = truncated(size.height * draw::uniform(random, options.scale));
      if (width == 0 || height == 0) continue;
      const double ratio = static_cast<double>(width) / height;
      if (ratio < options.ratio[0] || ratio > options.ratio[1]) continue;
      const Rect rect{truncated((size.width - width) * random.uniform()),
                      truncated((size.height - height) * random.uniform()), width, height};
      const auto suits = [&, crop = edges_of(rect)](const Box& box) {
        return holds_middle(crop, box) && intersection_over_union(crop, box) >= overlap;
      };
      if (std::ranges::any_of(boxes, suits)) return rect;
    }
  }
  return std::nullopt;
}

std::vector<Box> boxes_to_crop_by(const Sample& sample) {
  const auto found = std::ranges::find(sample.items, Role::Boxes, &Item::role);
  if (found == sample.items.end() || std::ranges::none_of(sample.items, &Item::is_image)) {
    refuse<WrongType>("{}: the sample must hold an image and tv_tensors.BoundingBoxes; pass both", kIouCrop);
  }
  if (found->coordinates->deferred) {
    refuse<Unrecordable>("{}: recorded are upright boxes on the CPU, of 32 or 64 bits", kIouCrop);
  }
  return found->coordinates->edges();
}

template <class Change>
Transform for_each_set_of_boxes(const Change& change) {
  return for_each_item(
      [=](const Item& item) { return item.role() == Role::Boxes ? item.edited(change) : item; });
}

}  // namespace

Transform random_iou_crop(RandomIouCropOptions options) {
  check_bounds(kIouCrop, "(min_scale, max_scale)", options.scale, 0);
  check_bounds(kIouCrop, "(min_aspect_ratio, max_aspect_ratio)", options.ratio, 0);
  if (options.overlaps.empty()) refuse("{}: sampler_options is empty; give at least one overlap", kIouCrop);
  return with_draw([options = std::move(options)](Sample& sample, Random& random) {
    const std::vector<Box> boxes = boxes_to_crop_by(sample);
    const std::optional<Rect> drawn = draw_iou_crop(sample.size(kIouCrop), boxes, options, random);
    if (!drawn) return sample.note(kIouCrop, {{"applied", 0}});
    const Rect rect = *drawn;
    sample.note(
        kIouCrop,
        {{"applied", 1}, {"top", rect.y}, {"left", rect.x}, {"height", rect.height}, {"width", rect.width}});
    sample.map([&](const Item& item) {
      if (item.role() != Role::Boxes) return cropped(item, rect);
      return item.edited([&](Coordinates& coordinates) {
        if (coordinates.values.size() != 4 * boxes.size()) {
          refuse("{}: the sample holds sets of boxes that differ in length or kind; keep one set", kIouCrop);
        }
        coordinates.crop(rect);
        for (std::size_t i = 0; i < boxes.size(); ++i) {
          if (!holds_middle(edges_of(rect), boxes[i])) std::fill_n(&coordinates.values[4 * i], 4, 0.0);
        }
      });
    });
  });
}

Transform convert_boxes(std::string format, bool direct) {
  return for_each_set_of_boxes([format = std::move(format), direct](Coordinates& coordinates) {
    coordinates.convert(format, direct);
  });
}

Transform clamp_boxes(std::string mode) {
  return for_each_set_of_boxes(
      [mode = std::move(mode)](Coordinates& coordinates) { coordinates.clamp(mode); });
}

}  // namespace headrace::transforms
