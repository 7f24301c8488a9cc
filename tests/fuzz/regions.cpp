// Any region that the CPU's decoder takes has libjpeg's pixels. Buffers have their exact sizes.
#include <algorithm>
#include <vector>

#include "codecs/jpeg/baseline.hpp"
#include "codecs/jpeg/libjpeg.hpp"
#include "regions.hpp"
#include "target.hpp"

namespace headrace::fuzz {
namespace {

View view_of(std::vector<std::uint32_t>& words, Rect region) {
  View view{.origin = address_of(words.data()), .step_x = 4, .step_y = 4L * region.width, .packed_u8 = true};
  view.origin = view.at(-region.x, -region.y);
  return view;
}

}  // namespace

void try_file(File given) {
  const std::vector<std::uint8_t> file = with_end_of_image(given);
  const auto header = jpeg::read_header(file);
  if (!header || area(whole(header->size)) > kMostPixels) return;
  const Rect region = some_region(header->size, file.size());
  std::vector<std::uint32_t> ours(area(region));
  std::vector<std::uint32_t> theirs(ours.size());
  if (!jpeg::decode_baseline(file, *header, region, view_of(ours, region))) return;
  jpeg::decode_with_libjpeg(file, *header, region, view_of(theirs, region));
  const auto same_colour = [](std::uint32_t a, std::uint32_t b) { return (a ^ b) << 8 == 0; };
  require(std::ranges::equal(ours, theirs, same_colour), "the pixels are libjpeg's");
}

}  // namespace headrace::fuzz
