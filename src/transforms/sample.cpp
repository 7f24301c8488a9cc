#include "transforms/sample.hpp"

#include <algorithm>
#include <optional>

#include "core/errors.hpp"
#include "transforms/step.hpp"

namespace headrace::transforms {

Item Item::of(Coordinates coordinates, Role role) {
  // Never destroyed, since daemon threads run on while the process exits.
  static const Image& kNoPixels = *new Image(stand_in("coordinates", "boxes and keypoints have no pixels"));
  return {kNoPixels, role, std::make_shared<const Coordinates>(std::move(coordinates))};
}

Role Item::role() const {
  if (target) return *target;
  const Form form = node_of(image).format.form;
  if (form == Form::Picture) return Role::Picture;
  return form == Form::Tensor ? Role::Tensor : Role::TvImage;
}

void Sample::note(std::string_view transform, std::initializer_list<Draw::Parameter> parameters) const {
  if (trace != nullptr) trace->draws.push_back({transform, index, parameters});
}

Size Sample::size(std::string_view transform) const {
  if (items.empty()) {
    refuse<WrongType>("{}: the sample holds no image; pass an hr.Image, a Pillow image or a tensor",
                      transform);
  }
  if (items.size() == 1) return items.front().size();
  std::optional<Size> common;
  for (const Item& item : items) {
    if (item.is_stand_in() || item.target == Role::Label) continue;
    const Size size = item.size();
    if (common && size != *common) {
      refuse(
          "{}: the sample holds images or targets of {}x{} and {}x{}, which cannot share a draw; resize "
          "them to one size first, or transform them one by one",
          transform, common->width, common->height, size.width, size.height);
    }
    common = size;
  }
  return common.value_or(items.front().size());
}

bool Sample::has_only_stand_ins() const {
  return std::ranges::all_of(items, [](const Item& item) { return item.is_stand_in(); });
}

}  // namespace headrace::transforms
