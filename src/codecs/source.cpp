#include "codecs/source.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "codecs/jpeg/libjpeg.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"
#include "core/storage.hpp"
#include "core/trace.hpp"

namespace headrace {
namespace {

using Buffer = std::shared_ptr<std::uint8_t[]>;

Buffer allocate(std::size_t size) { return Buffer(new std::uint8_t[size]); }

template <int Channels>
void pack_row(const std::uint8_t* in, int count, std::uint32_t* out) {
  for (int x = 0; x < count; ++x) {
    std::uint32_t word = 0;
    for (int c = 0; c < Channels; ++c) word |= std::uint32_t{in[x * Channels + c]} << (8 * c);
    out[x] = word;
  }
}

void copy_pixels(const View& in, Rect region, const View& out) {
  const bool interleaved =
      out.words && in.step_x == in.channels && (in.channels == 1 || in.step_channel == 1);
  constexpr std::array kPackers = {pack_row<1>, pack_row<2>, pack_row<3>, pack_row<4>};
  const Store store{.view = out, .real = is_float(out.dtype)};
  for (int y = region.y; y < bottom(region); ++y) {
    if (interleaved) {
      kPackers.at(in.channels - 1)(pointer_to<const std::uint8_t>(in.at(region.x, y)), region.width,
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
  if (const auto* jpeg = std::get_if<JpegFile>(&content))
    return fmt::format("<{} bytes>", jpeg->file.bytes.size());
  return std::holds_alternative<Tensor>(content) ? "<pixels>" : "<bytes>";
}

const Tensor* Source::on_gpu() const {
  const auto* pixels = std::get_if<Tensor>(&content);
  return pixels != nullptr && !pixels->device().is_cpu() ? pixels : nullptr;
}

void load_on_host(const Source& source, Rect region, const View& out) {
  if (const auto* jpeg = std::get_if<JpegFile>(&source.content)) {
    jpeg::decode_on_host(jpeg->file.bytes, jpeg->header, region, out);
  } else if (const auto* pixels = std::get_if<Tensor>(&source.content)) {
    copy_pixels(view_of(*pixels), region, out);
  } else {
    throw BadFile(std::get<StandIn>(source.content).reason);
  }
}

}  // namespace headrace
