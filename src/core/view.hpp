// Reading and writing pixels in memory of any layout.
#pragma once

#include "core/dtype.hpp"

namespace headrace {

constexpr int kMaxChannels = 4;

/// A quad is four pixels of a row, from a multiple of four on.
constexpr int kQuad = 4;

/// One pixel. Images of bytes use `bytes`, channel 0 lowest. All others use `floats`, which hold uint16
/// exactly.
struct Pixel {
  std::uint32_t bytes = 0;
  float floats[kMaxChannels] = {};
};

/// Pixels in memory. Steps are in bytes and may be negative, so crops, flips and turns are only other views.
struct View {
  /// Where pixel (0, 0) would be, also when the memory holds only a region that leaves it out.
  Address origin = 0;
  std::int64_t step_x = 0;
  std::int64_t step_y = 0;
  std::int64_t step_channel = 0;
  DType dtype = DType::UInt8;
  std::int16_t channels = 0;
  /// Each pixel is packed into one aligned 32-bit word, as uint8 pixels are between stages. The bytes past
  /// `channels` mean nothing.
  bool packed_u8 = false;

  HR_SHARED Address at(int x, int y) const { return origin + static_cast<Address>(x * step_x + y * step_y); }
};

HR_SHARED void write_element(Address address, int size, std::uint32_t bits) {
  switch (size) {
    case 1: *pointer_to<std::uint8_t>(address) = static_cast<std::uint8_t>(bits); break;
    case 2: *pointer_to<std::uint16_t>(address) = static_cast<std::uint16_t>(bits); break;
    case 4: *pointer_to<std::uint32_t>(address) = bits; break;
    default: *pointer_to<std::int64_t>(address) = static_cast<std::int32_t>(bits);
  }
}

/// Reads from a view of uint8, uint16 or float32.
HR_SHARED Pixel load(const View& view, int x, int y) {
  Pixel pixel;
  const Address address = view.at(x, y);
  if (view.packed_u8) {
    pixel.bytes = *pointer_to<const std::uint32_t>(address);
    return pixel;
  }
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c) {
    if (c >= view.channels) break;
    const Address element = address + static_cast<Address>(c * view.step_channel);
    if (view.dtype == DType::UInt8) {
      pixel.bytes |= std::uint32_t{*pointer_to<const std::uint8_t>(element)} << (8 * c);
    } else {
      pixel.floats[c] = view.dtype == DType::UInt16
                            ? static_cast<float>(*pointer_to<const std::uint16_t>(element))
                            : *pointer_to<const float>(element);
    }
  }
  return pixel;
}

/// Where a stage writes its pixels, and as what type.
struct Store {
  View view;
  /// If set, 256 words per channel: the element_bits() that each byte value becomes.
  Address table = 0;
  /// The stage's pixels are floats.
  bool is_float = false;
};

HR_SHARED void write(const Store& store, int x, int y, const Pixel& pixel) {
  const View& view = store.view;
  const Address address = view.at(x, y);
  if (view.packed_u8) {
    *pointer_to<std::uint32_t>(address) = pixel.bytes;
    return;
  }
  HR_UNROLL
  for (int c = 0; c < kMaxChannels; ++c) {
    if (c >= view.channels) break;
    auto bits = static_cast<std::uint32_t>(byte_of(pixel.bytes, c));
    if (store.table != 0) bits = pointer_to<const std::uint32_t>(store.table)[c * 256 + bits];
    if (store.is_float) bits = element_bits(view.dtype, pixel.floats[c]);
    write_element(address + static_cast<Address>(c * view.step_channel), size_of(view.dtype), bits);
  }
}

}  // namespace headrace
