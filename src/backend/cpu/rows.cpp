#include "backend/cpu/rows.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace headrace::cpu {
namespace {

// A step that the compiler knows lets it use vectors, so the usual ones get their own loops.
template <class Element, class Value>
void store_channel(Address first, std::int64_t step, std::span<const std::uint32_t> words, Value value) {
  Element* __restrict out = pointer_to<Element>(first);
  const auto loop = [&](auto stride) {
    for (std::int64_t i = 0; i < std::ssize(words); ++i)
      out[i * stride] = static_cast<Element>(value(words[i]));
  };
  const std::int64_t stride = step / static_cast<std::int64_t>(sizeof(Element));
  if (stride == 1) return loop(std::integral_constant<int, 1>{});
  loop(stride);
}

template <class Element>
void store_channels(const Store& store, Address first, std::span<const std::uint32_t> words) {
  for (int c = 0; c < store.view.channels; ++c) {
    const Address channel = first + static_cast<Address>(c * store.view.step_channel);
    if (store.table == 0) {
      store_channel<Element>(channel, store.view.step_x, words,
                             [c](std::uint32_t word) { return byte_of(word, c); });
    } else {
      const std::int32_t* table = pointer_to<const std::int32_t>(store.table) + std::ptrdiff_t{c} * 256;
      store_channel<Element>(channel, store.view.step_x, words,
                             [c, table](std::uint32_t word) { return table[byte_of(word, c)]; });
    }
  }
}

}  // namespace

void store_row(const Store& store, int x, int y, std::span<const std::uint32_t> words) {
  const Address first = store.view.at(x, y);
  if (store.view.words) return store_channel<std::uint32_t>(first, store.view.step_x, words, std::identity{});
  switch (size_of(store.view.dtype)) {
    case 1: return store_channels<std::uint8_t>(store, first, words);
    case 2: return store_channels<std::uint16_t>(store, first, words);
    case 4: return store_channels<std::uint32_t>(store, first, words);
    default: return store_channels<std::int64_t>(store, first, words);
  }
}

void store_row(const Store& store, int x, int y, std::span<const Pixel> pixels) {
  if (store.real) {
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
