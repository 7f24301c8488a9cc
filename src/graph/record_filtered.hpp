// How Pillow treats each mode when it resizes or warps.
#pragma once

#include "graph/node.hpp"

namespace headrace {

/// Palette indices and single bits are never interpolated.
inline Resampling filter_for(const Image& image, Resampling asked) {
  return image.mode() == Mode::P || image.mode() == Mode::Bilevel ? Resampling::Nearest : asked;
}

/// Records an operation that interpolates, so that transparent pixels lend no colour to their neighbours.
inline Image record_premultiplied(const Image& image, const Op& op) {
  const Format& in = node_of(image).format;
  if (!has_alpha(in.mode) || in.in_floats()) return record(image, op);
  return record(record(record(image, ops::Premultiply{}), op), ops::Premultiply{{}, 1});
}

}  // namespace headrace
