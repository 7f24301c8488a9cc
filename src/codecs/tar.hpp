// Tar archives. It lists those of ustar, pax and GNU, and writes GNU's headers.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace headrace {

struct TarMember {
  std::string name;
  /// Where its bytes lie in the archive. The offset is -1 where it has none in one piece: a symbolic link, a
  /// sparse file or a device. A hard link has those of its target.
  std::int64_t offset;
  std::int64_t size;
};

struct TarListing {
  /// Without folders.
  std::vector<TarMember> members;
  /// Why the rest of the archive cannot be listed, or nothing.
  std::string damage;
};

/// Reads only the headers. Throws filesystem_error.
TarListing list_tar(const std::filesystem::path& path);

/// What comes before the bytes of a plain file, which has no owner and no time.
std::string tar_header(std::string_view name, std::uint64_t size);
/// The zeros that come after them.
std::string_view tar_padding(std::uint64_t size);

}  // namespace headrace
