// Where an image's pixels come from.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "codecs/file_format.hpp"

namespace headrace {

/// Takes the place of a file that could not be opened, until its pixels are asked for.
struct StandIn {
  std::string reason;
};

struct Source {
  /// A tensor is HW or HWC, and nobody changes it.
  std::variant<EncodedFile, Tensor, StandIn> content;
  /// A path, or empty.
  std::string name;
  std::optional<Palette> palette = std::nullopt;

  /// The name, or what the source is where it has none.
  std::string description() const;
  /// The file, if the source is one.
  const EncodedFile* encoded() const { return std::get_if<EncodedFile>(&content); }
  /// The tensor, if the pixels are on a GPU.
  const Tensor* on_gpu() const;
};

/// Reads a file's header. Gives nothing if no format accepts it.
std::optional<Source> open_source(SharedBytes file, std::string name);

/// Fills `region` of a view whose rows are contiguous: packed pixels for uint8, else interleaved floats.
/// Throws BadFile.
void load_on_host(const Source& source, Rect region, const View& out);

/// A cheap check of a file's structure, which proves nothing either way. True where there is no file.
bool looks_whole(const Source& source);

/// True only if both Headrace and Pillow are certain to give the source's pixels. It may decode the file.
bool decodes(const Source& source);

/// May read the whole file.
Route route_of(const Source& source);

}  // namespace headrace
