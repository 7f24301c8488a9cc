// What one call of a transform works on: items that share a draw.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "core/random.hpp"
#include "headrace/image.hpp"
#include "ops/node.hpp"

namespace headrace::transforms {

/// What an item is to a transform. Arguments that torchvision takes per type are given per role.
enum class Role : std::size_t { Picture, Tensor, TvImage };

template <class Value>
struct PerRole {
  std::array<Value, 3> values;

  static PerRole all(const Value& value) { return {{value, value, value}}; }
  const Value& operator[](Role role) const { return values.at(static_cast<std::size_t>(role)); }
};

struct Item {
  Image image;

  Role role() const;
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

struct Sample {
  std::vector<Item> items;
  /// Each random transform uses one position and moves on to the next, so that its draws do not depend on how
  /// many numbers the others took, nor on whether they ran in the same call.
  std::uint64_t position = 0;
  /// The sample's place in its batch.
  std::uint64_t index = 0;
  /// Collects the draws, if set.
  Trace* trace = nullptr;

  Random next_random() noexcept { return Random(derive(position++, index)); }
  void note(std::string_view transform, std::initializer_list<Draw::Parameter> parameters) const;

  /// The size that all items must have for `transform` to draw. Stand-ins for bad files have no say.
  Size size(std::string_view transform) const;
  bool has_only_stand_ins() const;

  /// Replaces each item with `function(item)`. An argument that does not suit a stand-in is no error.
  template <class Function>
  void map(const Function& function) {
    for (Item& item : items) {
      try {
        item = function(std::as_const(item));
      } catch (const std::invalid_argument&) {
        if (!is_stand_in(item.image)) throw;
      }
    }
  }
};

}  // namespace headrace::transforms
