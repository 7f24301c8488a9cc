// Pillow's arguments, which Node and Batch read alike.
#pragma once

#include <span>
#include <string_view>

#include "bindings/bindings.hpp"
#include "codecs/source.hpp"
#include "headrace/batch.hpp"

namespace headrace::bindings {

Mode to_mode(std::string_view name);
int to_int(std::string_view what, double value);
Size to_size(std::span<const double> size);
Box to_box(std::string_view operation, std::span<const double> box);
/// Rounds the edges half to even, as Pillow does.
Rect to_crop(std::span<const double> box);

/// The contents of a `bytes` object, kept alive.
SharedBytes share_bytes(nb::handle bytes);

nb::bytes pack_to_bytes(const Batch& batch);
Batch unpack_buffer(nb::handle buffer);

}  // namespace headrace::bindings
