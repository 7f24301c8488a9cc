#include "codecs/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <utility>

#include "codecs/bytes.hpp"
#include "codecs/formats.hpp"
#include "core/arena.hpp"
#include "core/errors.hpp"
#include "headrace/settings.hpp"

namespace headrace {
namespace {

using Buffer = std::shared_ptr<std::uint8_t[]>;

// A larger file's signature is checked before the rest is read. For a smaller one, that extra system call
// would cost more than it could save.
constexpr std::size_t kLargeFile = 4 << 20;

constinit std::atomic<Arena*> file_arena{nullptr};

// In a loader's worker, this saves the main process from fetching the bytes from memory.
SharedBytes surveyed(SharedBytes file) {
  const FileFormat* format = file_arena != nullptr ? find_file_format(as_text(file.bytes)) : nullptr;
  if (format != nullptr) file.survey = format->survey(file.bytes);
  return file;
}

}  // namespace

Buffer file_buffer(std::size_t size) {
  Arena* arena = file_arena;
  const Buffer block = arena != nullptr ? arena->allocate_lasting(size) : nullptr;
  return block ? block : Buffer(new std::uint8_t[size]);
}

void read_files_into(Arena* arena) { file_arena = arena; }

OpenFile::OpenFile(const std::filesystem::path& path) : path_(path) {
  if (path.native().find('\0') != std::string::npos) fail(EINVAL);
  descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail(errno);
}

OpenFile::~OpenFile() { close(descriptor_); }

std::int64_t OpenFile::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail(errno);
  return status.st_size;
}

void OpenFile::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  while (!out.empty()) {
    const ssize_t got = pread(descriptor_, out.data(), out.size(), offset);
    if (got == 0) fail(ENODATA);
    if (got < 0 && errno != EINTR) fail(errno);
    offset += std::max<ssize_t>(got, 0);
    out = out.subspan(std::max<ssize_t>(got, 0));
  }
}

void OpenFile::fail(int code) const {
  if (code == ENOMEM) throw std::bad_alloc();
  throw std::filesystem::filesystem_error("cannot read", path_,
                                          std::error_code(code, std::generic_category()));
}

void check_file_bytes(std::size_t size, const std::string& name) {
  if (const std::int64_t limit = get(Setting::MaxFileBytes); std::cmp_greater(size, limit))
    throw DecodeError(
        name, fmt::format("it has more than {} bytes; raise settings.max_file_bytes to allow it", limit));
}

SharedBytes read_file(const std::filesystem::path& path) {
  const OpenFile file(path);
  const int descriptor = file.descriptor();
  const auto expected = static_cast<std::size_t>(file.size());
  // A device has no size, and may have no end. On a pipe, `pread` fails and takes nothing.
  if (expected > kLargeFile || expected == 0) {
    char start[kSignatureBytes] = {};
    if (pread(descriptor, start, sizeof start, 0) > 0 && find_file_format({start, sizeof start}) == nullptr)
      throw DecodeError(path.string(), "not a " + file_format_names() + " file");
  }

  check_file_bytes(expected, path.native());

  // A pipe has no size, and a file may grow.
  std::size_t capacity = expected > 0 ? expected + 1 : 1 << 16;
  Buffer buffer = file_buffer(capacity);
  for (std::size_t size = 0;;) {
    const ssize_t got = ::read(descriptor, buffer.get() + size, capacity - size);
    if (got < 0 && errno != EINTR) file.fail(errno);
    size += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
    check_file_bytes(size, path.native());
    if (got == 0 || (size == expected && expected > 0)) return surveyed({{buffer.get(), size}, buffer});
    if (size == capacity) {
      // One byte more than the limit shows that the file is past it.
      capacity = std::min<std::size_t>(2 * capacity, get(Setting::MaxFileBytes)) + 1;
      const Buffer full = std::exchange(buffer, file_buffer(capacity));
      std::copy_n(full.get(), size, buffer.get());
    }
  }
}

SharedBytes copy_of(std::span<const std::uint8_t> bytes) {
  const Buffer buffer(new std::uint8_t[bytes.size()]);
  std::copy(bytes.begin(), bytes.end(), buffer.get());
  return {{buffer.get(), bytes.size()}, buffer};
}

}  // namespace headrace
