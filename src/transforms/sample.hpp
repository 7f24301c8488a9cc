// What one call of a transform works on: items that share a draw.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "core/random.hpp"
#include "graph/node.hpp"
#include "headrace/image.hpp"
#include "transforms/coordinates.hpp"

namespace headrace::transforms {

/// What an item is to a transform. Arguments that torchvision takes per type are given per role.
/// Mask is `hr.Mask`, which moves as in Pillow. A Label is a target that has become a plain tensor.
enum class Role : std::size_t { Picture, Tensor, TvImage, Mask, TvMask, Boxes, KeyPoints, Label };

/// Labels take no arguments, since no transform touches them.
constexpr auto kRoles = static_cast<std::size_t>(Role::Label);

template <class Value>
struct PerRole {
  std::array<Value, kRoles> values;

  static PerRole all(const Value& value) { return {{value, value, value, value, value, value, value}}; }
  const Value& operator[](Role role) const { return values.at(static_cast<std::size_t>(role)); }
};

/// What torchvision's result would have in common with the value that its caller passed.
enum class Sharing : std::uint8_t { Nothing, Memory, Object };

/// An image, one plane of a mask, or a set of boxes or keypoints.
struct Item {
  /// Unused where the item holds `coordinates`.
  Image image;
  /// Set for a mask, boxes, keypoints or a label, and empty for an image.
  std::optional<Role> target = std::nullopt;
  std::shared_ptr<const Coordinates> coordinates = nullptr;
  /// A step that passes an item on keeps this, and one that makes a new item does not.
  Sharing sharing = Sharing::Nothing;
  /// Where a view starts in the caller's tensor.
  int left = 0;
  int top = 0;

  static Item of(Coordinates coordinates, Role role);

  bool is_image() const { return !target; }
  bool is_stand_in() const { return !coordinates && headrace::is_stand_in(image); }
  /// Whether it is a readable image, or a mask that transforms still move.
  bool has_pixels() const { return !coordinates && target != Role::Label && !is_stand_in(); }
  Role role() const;
  /// Whether it is filled and warped as Pillow would. Tensors follow torch.
  bool follows_pillow() const { return role() == Role::Picture || role() == Role::Mask; }
  Size size() const { return coordinates ? coordinates->canvas : image.size(); }

  /// Other pixels in the same role.
  Item with(Image pixels) const { return {std::move(pixels), target}; }

  /// Pixels that torchvision would give as a view of this item from (x, y) on. Pillow has no views.
  Item view(Image pixels, int x = 0, int y = 0) const {
    if (sharing == Sharing::Nothing || role() == Role::Picture) return with(std::move(pixels));
    return {std::move(pixels), target, coordinates, Sharing::Memory, left + x, top + y};
  }

  /// A copy of the item, after `change` has edited its coordinates.
  template <class Change>
  Item edited(const Change& change) const {
    auto copy = std::make_shared<Coordinates>(*coordinates);
    change(*copy);
    return {image, target, std::move(copy)};
  }
};

/// The parameters that one transform drew for one sample, under torchvision's names.
struct Draw {
  using Parameter = std::pair<std::string_view, double>;

  std::string_view transform;
  std::uint64_t sample;
  std::vector<Parameter> parameters;
};

struct Trace {
  std::vector<Draw> draws;
};

/// Pixels that a step with `inplace=True` puts into the caller's tensor.
struct Write {
  std::size_t item;
  int left;
  int top;
  Image pixels;
};

struct Sample {
  std::vector<Item> items;
  /// Each random transform uses one position and moves on to the next, so that its draws do not depend on how
  /// many numbers the others took, nor on whether they ran in the same call.
  std::uint64_t position = 0;
  /// The sample's place in its batch.
  std::uint64_t index = 0;
  /// Collects the draws, if set.
  Trace* trace = nullptr;
  std::vector<Write> writes = {};

  Random next_random() noexcept { return Random(derive(position++, index)); }
  void note(std::string_view transform, std::initializer_list<Draw::Parameter> parameters) const;

  /// The size that all items must have for `transform` to draw. Stand-ins for bad files are ignored.
  Size size(std::string_view transform) const;
  bool has_only_stand_ins() const;

  /// Replaces each item with `function(item)`. An argument that does not suit a stand-in is no error.
  template <class Function>
  void map(const Function& function) {
    for (Item& item : items) {
      if (item.target == Role::Label) continue;
      try {
        item = function(std::as_const(item));
      } catch (const std::invalid_argument&) {
        if (!item.is_stand_in()) throw;
      }
    }
  }
};

}  // namespace headrace::transforms
