// The bytes of files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace headrace {

class Arena;

/// What a pass over a JPEG's scan has found, so that a GPU can take it without the host reading it again.
struct Survey {
  /// The bytes before the end marker, which hold no other marker. 0 if the file has not passed.
  std::uint32_t bytes = 0;
  /// How many of them are stuffed zeros.
  std::uint32_t stuffed = 0;
};

/// Bytes that stay alive and unchanged for as long as `owner` does.
struct SharedBytes {
  std::span<const std::uint8_t> bytes;
  std::shared_ptr<const void> owner;
  /// Made only for files that pass through a loader's ring.
  Survey survey = {};
  /// The ring in which the main process has received them, if any. `owner` keeps it alive.
  const Arena* arena = nullptr;

  bool may_be_read_in_place() const { return arena != nullptr && survey.bytes > 0; }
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

/// Throws DecodeError past the limit on a file's bytes.
void check_file_bytes(std::size_t size, const std::string& name);

/// Throws DecodeError for a large file that is of no known format, without reading it, and for one past the
/// limit.
SharedBytes read_file(const std::filesystem::path& path);
SharedBytes copy_of(std::span<const std::uint8_t> bytes);

/// Memory for a file, as `read_file` takes it.
std::shared_ptr<std::uint8_t[]> file_buffer(std::size_t size);

/// Has `read_file` take its memory from an arena, where that has room, for the rest of the process.
void read_files_into(Arena* arena);

}  // namespace headrace
