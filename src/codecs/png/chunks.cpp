#include "codecs/png/chunks.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include "codecs/bytes.hpp"
#include "codecs/png/format.hpp"

namespace headrace::png {
namespace {

constexpr std::size_t kFraming = 12;        // a chunk's length, type and checksum
constexpr std::size_t kMostText = 1 << 20;  // Pillow's limit for one compressed chunk
constexpr std::size_t kMostTextInAll = 64 * kMostText;
constexpr std::size_t kPaletteEntries = 256;

enum ColourType : std::uint8_t { kGrey = 0, kColour = 2, kIndexed = 3, kGreyAlpha = 4, kColourAlpha = 6 };

struct Chunk {
  std::string_view type;
  std::string_view body;

  bool has_its_checksum() const {
    const std::string_view framed(type.data(), body.size() + 8);
    return libdeflate_crc32(0, framed.data(), framed.size() - 4) == number_at(framed, framed.size() - 4, 4);
  }
};

// Removes and gives the first chunk, if it is whole.
std::optional<Chunk> take_chunk(std::string_view& rest) {
  const std::size_t length = number_at(rest, 0, 4);
  if (rest.size() < kFraming + length) return {};
  const Chunk chunk{rest.substr(4, 4), rest.substr(8, length)};
  rest.remove_prefix(kFraming + length);
  return chunk;
}

// Whether the file reaches its IEND chunk, and `accept` is true of every chunk before that.
bool all_chunks(const SharedBytes& file, auto&& accept) {
  std::string_view rest = as_text(file.bytes);
  if (!rest.starts_with(kSignature)) return false;
  rest.remove_prefix(kSignature.size());
  while (const std::optional<Chunk> chunk = take_chunk(rest)) {
    if (chunk->type == "IEND") return true;
    if (!accept(*chunk)) break;
  }
  return false;
}

// Removes and gives the text up to a zero byte.
std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

std::optional<Mode> mode_of(std::size_t colour_type, std::size_t depth) {
  const bool packed = depth == 1 || depth == 2 || depth == 4;
  if (!packed && depth != 8 && depth != 16) return {};
  if (colour_type == kGrey) return depth == 1 ? Mode::Bilevel : depth == 16 ? Mode::I16 : Mode::L;
  if (colour_type == kIndexed && depth != 16) return Mode::P;
  if (packed) return {};
  if (colour_type == kColour) return Mode::RGB;
  if (colour_type == kGreyAlpha) return depth == 8 ? Mode::LA : Mode::RGBA;
  if (colour_type == kColourAlpha) return Mode::RGBA;
  return {};
}

// Whether Pillow reads a chunk that has no bearing on the pixels without complaint.
bool is_harmless(Chunk chunk) {
  constexpr std::pair<std::string_view, std::size_t> kLengths[] = {
      {"gAMA", 4}, {"cHRM", 32}, {"sRGB", 1}, {"pHYs", 9}};
  for (const auto& [type, length] : kLengths) {
    if (chunk.type == type) return chunk.body.size() == length;
  }
  if (chunk.type == "iCCP" || chunk.type == "zTXt") {
    take_field(chunk.body);
    return chunk.body.starts_with('\0');
  }
  const auto is_letter = [](char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; };
  const bool animates = chunk.type == "acTL" || chunk.type == "fcTL" || chunk.type == "fdAT";
  return std::ranges::all_of(chunk.type, is_letter) && chunk.type[0] >= 'a' && !animates;
}

// Each function returns false for a chunk that is better left to Pillow.
struct ChunkReader {
  EncodedFile& file;
  Palette palette = {};
  Header header = {};
  bool has_header = false;
  bool has_pixels = false;
  bool is_past_stream = false;

  bool operator()(const Chunk& chunk) {
    if (chunk.type == "IDAT") {
      if (!is_past_stream) header.stream_bytes += chunk.body.size();
      return has_pixels = has_header;
    }
    is_past_stream = has_pixels;
    if (!has_pixels && !chunk.has_its_checksum()) return false;
    if (!has_header) return has_header = chunk.type == "IHDR" && read_header(chunk.body);
    if (chunk.type == "tRNS") return !has_pixels && !file.transparent && read_transparency(chunk.body);
    if (chunk.type != "PLTE") return is_harmless(chunk);
    if (has_pixels || !palette.colours.empty()) return false;
    palette.colours = chunk.body;
    return chunk.body.size() % 3 == 0 && chunk.body.size() <= 3 * kPaletteEntries;
  }

  bool read_header(std::string_view body) {
    const std::size_t width = number_at(body, 0, 4);
    const std::size_t height = number_at(body, 4, 4);
    const std::size_t depth = number_at(body, 8, 1);
    const std::size_t colour_type = number_at(body, 9, 1);
    const std::optional<Mode> mode = mode_of(colour_type, depth);
    if (body.size() != 13 || !mode || std::min(width, height) == 0 || std::max(width, height) > INT_MAX)
      return false;
    file.size = {static_cast<int>(width), static_cast<int>(height)};
    file.mode = *mode;
    header.depth = static_cast<int>(depth);
    header.indexed = colour_type == kIndexed;
    header.samples =
        header.indexed ? 1 : ((colour_type & kColour) != 0 ? 3 : 1) + (colour_type >= kGreyAlpha ? 1 : 0);
    header.interlaced = number_at(body, 12, 1) != 0;
    return number_at(body, 10, 3) <= 1;  // The only compression and filter methods, interlaced or not.
  }

  bool read_transparency(std::string_view body) {
    if (file.mode == Mode::LA || file.mode == Mode::RGBA) return true;
    file.transparent = true;
    if (file.mode != Mode::P) return body.size() == (file.mode == Mode::RGB ? 6 : 2);
    palette.alphas = body;
    return body.size() <= kPaletteEntries;
  }
};

struct Inflated {
  std::string text;  // Empty for bad data.
  bool too_long = false;
};

Inflated inflated(std::string_view packed) {
  const auto text = std::make_unique_for_overwrite<char[]>(kMostText);
  uLongf size = kMostText;
  const int status = uncompress(reinterpret_cast<Bytef*>(text.get()), &size,
                                reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  return {{text.get(), status == Z_OK ? size : 0}, size == kMostText};
}

bool is_text(const Chunk& chunk) {
  return chunk.type == "tEXt" || chunk.type == "zTXt" || chunk.type == "iTXt";
}

// The value of a text or a colour profile whose key has been taken.
Inflated value_of(Chunk chunk) {
  if (chunk.type == "tEXt" || chunk.body.size() < 2) return {std::string(chunk.body)};
  if (chunk.type != "iTXt") return inflated(chunk.body.substr(1));
  std::string_view rest = chunk.body.substr(2);
  take_field(rest);  // the language
  take_field(rest);  // the translated key
  return chunk.body[0] != 0 ? inflated(rest) : Inflated{std::string(rest)};
}

// ImageMagick writes three lines and then hexadecimal digits.
std::string from_raw_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) text.remove_prefix(text.find('\n') + 1);
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c <= ' '; });
  std::string bytes;
  for (std::size_t i = 0; i + 2 <= digits.size(); i += 2) {
    std::uint8_t byte = 0;
    std::from_chars(digits.data() + i, digits.data() + i + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

bool read_chunks(EncodedFile& file, std::optional<Palette>& palette) {
  ChunkReader reader{file};
  if (!all_chunks(file, reader) || !reader.has_pixels) return false;
  file.set_header(reader.header);
  if (file.mode != Mode::P) return true;
  palette = std::move(reader.palette);
  return !palette->colours.empty();
}

std::string_view flaw_of(const SharedBytes& file) {
  std::string_view flaw;
  std::size_t all_text = 0;
  all_chunks(file, [&](Chunk chunk) {
    if (!chunk.has_its_checksum()) {
      flaw = "a chunk has the wrong checksum";
    } else if (is_text(chunk) || chunk.type == "iCCP") {
      // Pillow keeps texts in the dictionary that also steers its decoder.
      const std::string_view key = take_field(chunk.body);
      if (key == "interlace" || key == "bbox") flaw = "a text has a reserved key";
      const Inflated value = value_of(chunk);
      all_text += value.text.size();
      if (value.too_long || all_text > kMostTextInAll) flaw = "its text or colour profile is too large";
    }
    return flaw.empty();
  });
  return flaw;
}

StreamReader::StreamReader(const EncodedFile& file)
    : later_chunks_(as_text(file.bytes).substr(kSignature.size())), left_(header_of(file).stream_bytes) {}

std::size_t StreamReader::operator()(std::span<std::uint8_t> to) {
  const std::size_t wanted = std::min(to.size(), left_);
  std::size_t got = 0;
  while (got < wanted) {
    if (in_chunk_.empty()) {
      const std::optional<Chunk> chunk = take_chunk(later_chunks_);
      if (!chunk) break;
      if (chunk->type == "IDAT") in_chunk_ = chunk->body;
    }
    const std::size_t count = in_chunk_.copy(reinterpret_cast<char*>(to.data()) + got, wanted - got);
    in_chunk_.remove_prefix(count);
    got += count;
  }
  left_ -= got;
  return got;
}

Metadata read_metadata(const SharedBytes& file) {
  Chunk exif{"tEXt", {}};
  Chunk profile = exif;
  Chunk xmp = exif;
  std::optional<std::string_view> comment = "";
  all_chunks(file, [&](Chunk chunk) {
    if (chunk.type == "eXIf") exif = {"tEXt", chunk.body};
    if (!is_text(chunk)) return true;
    const std::string_view key = take_field(chunk.body);
    if (key == "exif") exif = chunk;
    if (key == "Raw profile type exif") profile = chunk;
    if (key == "XML:com.adobe.xmp") xmp = chunk;
    if (key == "comment") comment.reset();
    return true;
  });
  return {exif.body.empty() ? from_raw_profile(value_of(profile).text) : value_of(exif).text,
          value_of(xmp).text, comment};
}

}  // namespace headrace::png
