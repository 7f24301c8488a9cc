// The interface of a file format. Each format implements it in its own folder, and formats.cpp lists them.
#pragma once

#include <array>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "codecs/files.hpp"
#include "codecs/metadata.hpp"
#include "core/view.hpp"
#include "headrace/image.hpp"

namespace headrace {

class FileFormat;

/// What the indices of mode P stand for. Entries past the ends are black and opaque.
struct Palette {
  std::string colours;  ///< Red, green and blue of each entry.
  std::string alphas;
};

/// What a file's header says. It holds no pointers, so it can pass between processes as it is.
struct FileHeader {
  Size size;
  Mode mode = Mode::L;
  /// The file names transparent colours or palette entries.
  bool transparent = false;

  /// Keeps the rest of the header for the format's decoders. It is stored inline, so that opening a file
  /// allocates nothing but its node.
  template <class Header>
  void set_header(const Header& header) {
    static_assert(std::is_trivially_copyable_v<Header> && sizeof(Header) <= sizeof(header_) &&
                  alignof(Header) <= alignof(std::uint64_t));
    new (header_.data()) Header(header);
  }

  /// `Header` must be the type that the file's format gave to set_header().
  template <class Header>
  const Header& header() const {
    return *std::launder(reinterpret_cast<const Header*>(header_.data()));
  }

 private:
  alignas(std::uint64_t) std::array<std::byte, 96> header_{};
};

/// A file's bytes, and what its header says.
struct EncodedFile : SharedBytes, FileHeader {
  EncodedFile(SharedBytes file, const FileFormat& format, const FileHeader& header = {})
      : SharedBytes(std::move(file)), FileHeader(header), format(&format) {}

  const FileFormat* format;
};

/// What `headrace check` reports about a source. It is the same in builds without CUDA.
struct Route {
  /// "gpu" if a GPU can decode it, else the host's library, or "pixels" if there is nothing to decode.
  std::string_view decoder;
  /// Why no GPU can decode this file, if other files of its format can be.
  std::string_view reason = {};
};

/// How many bytes of a file are enough to tell its format.
constexpr std::size_t kSignatureBytes = 12;

/// A format has no state, and any thread may call it.
class FileFormat {
 public:
  /// For messages.
  virtual std::string_view name() const = 0;

  /// Whether a file that starts so is of this format. `start` may be shorter than kSignatureBytes.
  virtual bool has_signature(std::string_view start) const = 0;

  /// Fills in `file`, and `palette` for mode P. False leaves a file with this signature to Pillow.
  virtual bool read_header(EncodedFile& file, std::optional<Palette>& palette) const = 0;

  virtual Metadata read_metadata(const EncodedFile& /*file*/) const { return {}; }

  /// A cheap check of the file's structure, which proves nothing either way.
  virtual bool looks_whole(const EncodedFile& /*file*/) const { return true; }

  /// Reads the whole file, which is cheap while the processor's cache still holds it.
  virtual Survey survey(std::span<const std::uint8_t> /*file*/) const { return {}; }

  /// Whether both Headrace and Pillow are certain to decode the file. Nothing if only decoding can tell.
  virtual std::optional<bool> decodes(const EncodedFile& /*file*/) const { return std::nullopt; }

  /// Decodes `region` on the host, into contiguous rows of packed uint8 pixels, or of floats for mode I16.
  /// Throws BadFile wherever Pillow might refuse the file, even if the region is empty.
  virtual void decode(const EncodedFile& file, Rect region, const View& out) const = 0;

  /// May read the whole file.
  virtual Route route(const EncodedFile& file) const = 0;

  /// Throws BadFile if the file breaks a limit that only this format has. It guards Pillow too, so it is also
  /// called for bytes that read_header() refused.
  virtual void check_limits(std::span<const std::uint8_t> /*file*/) const {}

 protected:
  ~FileFormat() = default;
};

}  // namespace headrace
