#include "backend/cpu/rows.hpp"

#include <algorithm>
#include <array>

namespace headrace::cpu {
namespace {

// Pixel by pixel, which is the quickest way through a table: few processors gather faster than they load.
template <class Element, int Channels, class Value>
void store_pixels(const View view, Address to, std::span<const std::uint32_t> words, Value value) {
  for (const std::uint32_t word : words) {
    for (int c = 0; c < Channels; ++c) {
      *pointer_to<Element>(to + static_cast<Address>(c * view.step_channel)) =
          static_cast<Element>(value(c, byte_of(word, c)));
    }
    to += static_cast<Address>(view.step_x);
  }
}

template <class Element, class Value>
void store_pixels(const View& view, Address to, std::span<const std::uint32_t> words, Value value) {
  switch (view.channels) {
    case 1: return store_pixels<Element, 1>(view, to, words, value);
    case 2: return store_pixels<Element, 2>(view, to, words, value);
    case 3: return store_pixels<Element, 3>(view, to, words, value);
    default: return store_pixels<Element, 4>(view, to, words, value);
  }
}

template <class Element>
void store_elements(const Store& store, Address to, std::span<const std::uint32_t> words) {
  if (store.table == 0)
    return store_pixels<Element>(store.view, to, words, [](int, int byte) { return byte; });
  const auto* table = pointer_to<const std::int32_t>(store.table);
  store_pixels<Element>(store.view, to, words,
                        [table](std::size_t c, std::size_t byte) { return table[c * 256 + byte]; });
}

// The compiler vectorises this loop.
void store_planes(const View view, Address to, std::span<const std::uint32_t> words) {
  for (int c = 0; c < view.channels; ++c, to += static_cast<Address>(view.step_channel)) {
    std::uint8_t* __restrict out = pointer_to<std::uint8_t>(to);
    for (std::int64_t i = 0; i < std::ssize(words); ++i)
      out[i] = static_cast<std::uint8_t>(words[i] >> 8 * c);
  }
}

}  // namespace

void store_row(const Store& store, int x, int y, std::span<const std::uint32_t> words) {
  const Address first = store.view.at(x, y);
  if (store.view.packed_u8) {
    const std::int64_t step = store.view.step_x / 4;
    for (std::int64_t i = 0; i < std::ssize(words); ++i)
      pointer_to<std::uint32_t>(first)[i * step] = words[i];
    return;
  }
  if (store.table == 0 && store.view.step_x == 1) return store_planes(store.view, first, words);
  switch (size_of(store.view.dtype)) {
    case 1: return store_elements<std::uint8_t>(store, first, words);
    case 2: return store_elements<std::uint16_t>(store, first, words);
    case 4: return store_elements<std::uint32_t>(store, first, words);
    default: return store_elements<std::int64_t>(store, first, words);
  }
}

void store_row(const Store& store, int x, int y, std::span<const Pixel> pixels) {
  if (const View view = store.view; store.is_float && view.dtype == DType::Float32) {
    for (int c = 0; c < view.channels; ++c) {
      const Address first = view.at(x, y) + static_cast<Address>(c * view.step_channel);
      for (std::int64_t i = 0; i < std::ssize(pixels); ++i)
        *pointer_to<float>(first + static_cast<Address>(i * view.step_x)) = pixels[i].floats[c];
    }
    return;
  }
  if (store.is_float) {
    for (const Pixel& pixel : pixels) write(store, x++, y, pixel);
    return;
  }
  std::array<std::uint32_t, 256> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t done = 0; done < pixels.size(); done += words.size()) {
    const std::size_t count = std::min(words.size(), pixels.size() - done);
    for (std::size_t i = 0; i < count; ++i) words[i] = pixels[done + i].bytes;
    store_row(store, x + static_cast<int>(done), y, std::span(words).first(count));
  }
}

}  // namespace headrace::cpu
