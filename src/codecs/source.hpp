// Where an image's pixels come from.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "codecs/files.hpp"
#include "codecs/jpeg/header.hpp"
#include "core/view.hpp"
#include "headrace/image.hpp"

namespace headrace {

struct JpegFile {
  SharedBytes file;
  jpeg::Header header;
};

/// A file that only host threads decode.
struct HostFile {
  enum class Codec { Png, Webp };

  SharedBytes file;
  Codec codec;
  Size size;
  Mode mode;
  /// It is 16-bit grey, which is decoded as Pillow converts it to L.
  bool clipped = false;
  /// It names transparent colours or palette entries.
  bool transparent = false;
};

/// What the indices of mode P stand for. Entries past the ends are black and opaque.
struct Palette {
  std::string colours;  ///< Red, green and blue of each entry.
  std::string alphas;
};

/// Takes the place of a file that could not be opened, until its pixels are asked for.
struct StandIn {
  std::string reason;
};

struct Source {
  /// A tensor is HW or HWC, and nobody changes it.
  std::variant<JpegFile, HostFile, Tensor, StandIn> content;
  /// A path, or empty.
  std::string name;
  std::optional<Palette> palette = std::nullopt;

  /// The name, or what the source is where it has none.
  std::string description() const;
  /// The file's bytes, if it is one.
  const SharedBytes* encoded() const;
  /// It is a file whose header shows that no GPU can decode it.
  bool needs_host_decoder() const;
  /// The tensor, if the pixels are on a GPU.
  const Tensor* on_gpu() const;
};

/// Fills `region` of a view whose rows are contiguous: words for uint8, else interleaved floats. Throws
/// BadFile.
void load_on_host(const Source& source, Rect region, const View& out);

}  // namespace headrace
