#include "codecs/source.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "codecs/bytes.hpp"
#include "codecs/jpeg/libjpeg.hpp"
#include "codecs/png/libpng.hpp"
#include "codecs/webp.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"
#include "core/storage.hpp"
#include "core/trace.hpp"

namespace headrace {
namespace {

using Buffer = std::shared_ptr<std::uint8_t[]>;

Buffer allocate(std::size_t size) { return Buffer(new std::uint8_t[size]); }

void copy_pixels(const View& in, Rect region, const View& out) {
  const bool interleaved =
      out.words && in.step_x == in.channels && (in.channels == 1 || in.step_channel == 1);
  const Store store{.view = out, .real = is_float(out.dtype)};
  for (int y = region.y; y < bottom(region); ++y) {
    if (interleaved) {
      pack_row(in.channels, pointer_to<const std::uint8_t>(in.at(region.x, y)), region.width,
               pointer_to<std::uint32_t>(out.at(region.x, y)));
    } else {
      for (int x = region.x; x < right(region); ++x) write(store, x, y, load(in, x, y));
    }
  }
}

}  // namespace

SharedBytes read_file(const std::filesystem::path& path) {
  const auto fail = [&](int code) {
    throw std::filesystem::filesystem_error("cannot read", path,
                                            std::error_code(code, std::generic_category()));
  };
  if (path.native().find('\0') != std::string::npos) fail(EINVAL);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail(errno);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor, [](const int* d) { close(*d); });
  struct stat status {};
  if (fstat(descriptor, &status) != 0) fail(errno);

  // A pipe has no size, and a file may grow.
  const auto expected = static_cast<std::size_t>(status.st_size);
  std::size_t capacity = expected > 0 ? expected + 1 : 1 << 16;
  Buffer buffer = allocate(capacity);
  for (std::size_t size = 0;;) {
    const ssize_t got = ::read(descriptor, buffer.get() + size, capacity - size);
    if (got < 0 && errno != EINTR) fail(errno);
    size += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
    if (got == 0 || (size == expected && expected > 0)) return {{buffer.get(), size}, buffer};
    if (size == capacity) {
      const Buffer full = std::exchange(buffer, allocate(capacity *= 2));
      std::copy_n(full.get(), size, buffer.get());
    }
  }
}

SharedBytes copy_of(std::span<const std::uint8_t> bytes) {
  const Buffer buffer = allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), buffer.get());
  return {{buffer.get(), bytes.size()}, buffer};
}

std::string Source::description() const {
  if (!name.empty()) return name;
  if (const SharedBytes* file = encoded()) return fmt::format("<{} bytes>", file->bytes.size());
  return std::holds_alternative<Tensor>(content) ? "<pixels>" : "<bytes>";
}

const SharedBytes* Source::encoded() const {
  if (const auto* jpeg = std::get_if<JpegFile>(&content)) return &jpeg->file;
  const auto* other = std::get_if<HostFile>(&content);
  return other != nullptr ? &other->file : nullptr;
}

const Tensor* Source::on_gpu() const {
  const auto* pixels = std::get_if<Tensor>(&content);
  return pixels != nullptr && !pixels->device().is_cpu() ? pixels : nullptr;
}

void load_on_host(const Source& source, Rect region, const View& out) {
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    jpeg::decode_on_host(jpeg->file.bytes, jpeg->header, region, out);
  } else if (const auto* file = std::get_if<HostFile>(&source.content)) {
    (file->codec == HostFile::Codec::Png ? png::decode : webp::decode)(*file, region, out);
  } else if (const auto* pixels = std::get_if<Tensor>(&source.content)) {
    copy_pixels(view_of(*pixels), region, out);
  } else {
    throw BadFile(std::get<StandIn>(source.content).reason);
  }
}

}  // namespace headrace
