// An image's least and greatest value, and where they are. NaN is neither.
#pragma once

#include <type_traits>

#include "ops/direct/plane.hpp"

namespace headrace::direct {

/// The least of some keys, and how often it occurs.
template <class Key>
struct Least {
  Key key;
  int count;

  HR_SHARED static Least none() { return {static_cast<Key>(~Key{0}), 0}; }

  HR_SHARED void add(Key other, int times = 1) {
    count = other < key ? times : count + (other == key ? times : 0);
    key = lesser(key, other);
  }
};

struct Extremes {
  enum class Kind : std::int32_t { Unsigned, Signed, Float };

  /// The results for one extreme. If they are not wanted, their sizes are 0.
  struct Side {
    /// One value of the image's type, except that integers are widened to 32 bits.
    Plane value;
    /// A row of int32 x and y for each place, in reading order, as far as there is room. Other rows become 0.
    Plane places;
    /// One int32: how many places there are in all.
    Plane count;

    HR_SHARED bool is_wanted() const { return value.size.width != 0; }

    HR_SHARED void put_place(int index, int x, int y) const {
      if (index >= places.size.height) return;
      places.at<std::int32_t>(0, index) = x;
      places.at<std::int32_t>(1, index) = y;
    }
  };

  Plane image;
  Kind kind;
  int value_bytes;
  /// The least, and then the greatest.
  Side sides[2];

  HR_SHARED int runs() const { return image.runs(value_bytes); }

  /// Calls `function` with an unsigned integer of the values' size.
  template <class Function>
  HR_SHARED void with_bits(Function function) const {
    switch (value_bytes) {
      case 1: return function(std::uint8_t{});
      case 2: return function(std::uint16_t{});
      case 4: return function(std::uint32_t{});
      default: return function(std::uint64_t{});
    }
  }

  /// Keys are integers that sort as the values do. Those of the greatest are inverted, so that it is least
  /// too.
  template <class Bits>
  using Key = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;

  template <class Bits>
  static constexpr Key<Bits> kSign = Key<Bits>{1} << (8 * sizeof(Bits) - 1);

  template <class Bits>
  static constexpr auto kInfinity = static_cast<Key<Bits>>(sizeof(Bits) == 2   ? 0x7C00
                                                           : sizeof(Bits) == 4 ? 0x7F800000
                                                                               : 0x7FF0000000000000);

  /// Calls `visit(key, x, y)` for each number in a run.
  template <class Bits, class Visit>
  HR_SHARED void for_each_key(int run, Visit visit) const {
    constexpr Key<Bits> kTop = kSign<Bits>;
    const bool is_float = sizeof(Bits) > 1 && kind == Kind::Float;
    const Key<Bits> flipped = kind == Kind::Signed ? kTop : 0;
    image.for_each_in_run<Bits>(run, [&](Key<Bits> bits, int x, int y) {
      const Key<Bits> magnitude = bits & (kTop - 1);
      if (is_float && magnitude > kInfinity<Bits>) return;
      visit(!is_float ? bits ^ flipped : bits >= kTop ? kTop - magnitude : kTop + magnitude, x, y);
    });
  }

  template <class Bits>
  HR_SHARED void add_run(int run, Least<Key<Bits>> (&found)[2]) const {
    for_each_key<Bits>(run,
                       [&](Key<Bits> key, int /*x*/, int /*y*/) { found[0].add(key), found[1].add(~key); });
  }

  /// Calls `visit(x, y)` for each place in a run that has the key that was found for a side.
  template <class Bits, class Visit>
  HR_SHARED void for_each_place(int run, int side, Key<Bits> found, Visit visit) const {
    const Key<Bits> wanted = side == 0 ? found : ~found;
    for_each_key<Bits>(run, [&](Key<Bits> key, int x, int y) {
      if (key == wanted) visit(x, y);
    });
  }

  /// Writes a side's value and count. An image of nothing but NaN gives NaN.
  template <class Bits>
  HR_SHARED void put_value(int side, Key<Bits> found, int count) const {
    constexpr Key<Bits> kTop = kSign<Bits>;
    const Key<Bits> key = side == 0 ? found : ~found;
    sides[side].count.at<std::int32_t>(0) = count;
    if (kind == Kind::Float) {
      sides[side].value.at<Bits>(0) = static_cast<Bits>(count == 0    ? kTop - 1
                                                        : key >= kTop ? key - kTop
                                                                      : kTop + (kTop - key));
    } else {
      sides[side].value.at<Key<Bits>>(0) = kind == Kind::Signed ? key - kTop : key;
    }
  }
};

}  // namespace headrace::direct
