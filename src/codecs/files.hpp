// The bytes of files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

namespace headrace {

class Arena;

/// Bytes that stay alive and unchanged for as long as `owner` does.
struct SharedBytes {
  std::span<const std::uint8_t> bytes;
  std::shared_ptr<const void> owner;
};

/// Throws DecodeError for a large file that is of no known format, without reading it.
SharedBytes read_file(const std::filesystem::path& path);
SharedBytes copy_of(std::span<const std::uint8_t> bytes);

/// Has `read_file` take its memory from an arena, where that has room, for the rest of the process.
void read_files_into(Arena* arena);

}  // namespace headrace
