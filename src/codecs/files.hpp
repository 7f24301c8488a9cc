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

/// A file that is open for reading, by any number of threads. All calls throw filesystem_error.
class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path);
  explicit OpenFile(std::filesystem::path&&) = delete;
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  int descriptor() const { return descriptor_; }
  std::int64_t size() const;
  /// Fills all of `out`.
  void read(std::int64_t offset, std::span<std::uint8_t> out) const;
  /// Throws the error with this number.
  [[noreturn]] void fail(int code) const;

 private:
  /// It outlives this object.
  const std::filesystem::path& path_;
  int descriptor_ = -1;
};

/// Throws DecodeError for a large file that is of no known format, without reading it.
SharedBytes read_file(const std::filesystem::path& path);
SharedBytes copy_of(std::span<const std::uint8_t> bytes);

/// Has `read_file` take its memory from an arena, where that has room, for the rest of the process.
void read_files_into(Arena* arena);

}  // namespace headrace
