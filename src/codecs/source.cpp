#include "codecs/source.hpp"

#include <cerrno>

#include "codecs/bytes.hpp"
#include "codecs/formats.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"
#include "core/storage.hpp"

namespace headrace {
namespace {

void copy_pixels(const View& in, Rect region, const View& out) {
  const bool interleaved =
      out.packed_u8 && in.step_x == in.channels && (in.channels == 1 || in.step_channel == 1);
  const Store store{.view = out, .is_float = is_float(out.dtype)};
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

std::string Source::description() const {
  if (!name.empty()) return name;
  if (const EncodedFile* file = encoded()) return fmt::format("<{} bytes>", file->bytes.size());
  return std::holds_alternative<Tensor>(content) ? "<pixels>" : "<bytes>";
}

const Tensor* Source::on_gpu() const {
  const auto* pixels = std::get_if<Tensor>(&content);
  return pixels != nullptr && !pixels->device().is_cpu() ? pixels : nullptr;
}

std::optional<Source> open_source(SharedBytes file, std::string name) {
  const FileFormat* format = find_file_format(as_text(file.bytes));
  if (format == nullptr) return std::nullopt;
  Source source{EncodedFile(std::move(file), *format), std::move(name)};
  if (!format->read_header(std::get<EncodedFile>(source.content), source.palette)) return std::nullopt;
  return source;
}

void load_on_host(const Source& source, Rect region, const View& out) try {
  errno = 0;
  if (const EncodedFile* file = source.encoded()) {
    // A file of which nothing shows is only checked.
    if (!is_empty(region) || !file->format->decodes(*file).value_or(false))
      file->format->decode(*file, region, out);
  } else if (const auto* pixels = std::get_if<Tensor>(&source.content)) {
    copy_pixels(view_of(*pixels), region, out);
  } else {
    throw BadFile(std::get<StandIn>(source.content).reason);
  }
} catch (const BadFile&) {
  // The libraries report some failed allocations as bad data, but malloc sets errno.
  if (errno == ENOMEM) throw std::bad_alloc();
  throw;
}

bool looks_whole(const Source& source) {
  const EncodedFile* file = source.encoded();
  return file == nullptr || file->format->looks_whole(*file);
}

bool decodes(const Source& source) {
  const EncodedFile* file = source.encoded();
  if (file == nullptr) return std::holds_alternative<Tensor>(source.content);
  if (const std::optional<bool> known = file->format->decodes(*file)) return *known;
  try {
    load_on_host(source, {}, {});
    return true;
  } catch (const BadFile&) {
    return false;
  }
}

Route route_of(const Source& source) {
  const EncodedFile* file = source.encoded();
  return file != nullptr ? file->format->route(*file) : Route{"pixels"};
}

}  // namespace headrace
