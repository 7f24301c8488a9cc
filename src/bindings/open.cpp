// The ways from files and pixels to images.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cerrno>

#include "bindings/arguments.hpp"
#include "bindings/arrays.hpp"
#include "bindings/signals.hpp"
#include "codecs/formats.hpp"
#include "codecs/read_ahead.hpp"
#include "core/errors.hpp"
#include "core/thread_pool.hpp"
#include "core/trace.hpp"
#include "graph/modes.hpp"
#include "graph/node.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

// What has been read from a pipe is gone, so Python cannot try it again.
bool is_pipe(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_fifo(path, ignored);
}

// One source on its way to an image.
struct Opening {
  nb::handle source;
  /// The reference to `source`, until `file` takes it over.
  nb::object held;
  SharedBytes file = {};
  std::string path = {};
  std::optional<Image> image = std::nullopt;

  // Leaves `image` empty if anything is amiss; Python then tries again and says what.
  void open(std::optional<Mode> mode) {
    try {
      if (!path.empty()) file = read_file(path);
      if (path.empty() && !file.bytes.empty()) file.owner = hold_on(std::move(held));
      std::optional<Image> opened = open_file(file, path);
      if (opened) image = mode ? opened->convert(*mode) : *std::move(opened);
      // The image holds the bytes now, and the count of their owners is still in this core's cache.
      if (image) file = {};
    } catch (const DecodeError& error) {
      if (is_pipe(path)) image = stand_in(path, error.reason());
    } catch (const std::exception&) {
      image.reset();
    }
  }

  // The source from which Python tries again.
  nb::object again() const {
    if (!file.owner || !is_pipe(path)) return nb::borrow(source);
    nb::object kept = nb::module_::import_("io").attr("BytesIO")(to_bytes(file));
    kept.attr("name") = source;
    return kept;
  }
};

Batch open_batch(nb::handle sources, Shape shape, std::optional<std::string_view> mode_name,
                 nb::handle others) {
  const TraceRange range("headrace: open");
  const std::optional<Mode> mode = mode_name ? std::optional(to_mode(*mode_name)) : std::nullopt;
  // In a large data set each source is a cache miss, so start them all before the first is touched.
  if (PyList_Check(sources.ptr())) {
    for (Py_ssize_t i = 0; i < PyList_Size(sources.ptr()); ++i)
      __builtin_prefetch(PyList_GetItem(sources.ptr(), i), 1);
  }
  std::vector<Opening> openings;
  openings.reserve(nb::len_hint(sources));
  bool reads = false;
  for (const nb::handle source : sources) {
    Opening& opening = openings.emplace_back(Opening{source, nb::borrow(source)});
    if (PyBytes_Check(source.ptr())) opening.file.bytes = content_of(source);
    if (PyUnicode_Check(source.ptr())) opening.path = from_text(source);
    reads |= !opening.path.empty();
  }
  // A header costs a microsecond, mostly in cache misses; a file costs far more.
  constexpr std::size_t kHeadersAtOnce = 16;
  interruptibly([&] {
    parallel_for(
        openings.size(), [&](std::size_t i) { openings[i].open(mode); }, reads ? 1 : kHeadersAtOnce);
  });
  nb::list left;
  for (const Opening& opening : openings) {
    if (!opening.image) left.append(opening.again());
  }
  auto rest = nb::len(left) > 0 ? nb::cast<std::vector<Image>>(others(left)) : std::vector<Image>();
  std::vector<Image> images;
  images.reserve(openings.size());
  std::size_t next = 0;
  for (Opening& opening : openings)
    images.push_back(std::move(opening.image ? *opening.image : rest.at(next++)));
  return {std::move(images), std::move(shape)};
}

nb::object node_or_bytes(const SharedBytes& file, const std::string& name) {
  std::optional<Image> image = open_file(file, name);
  return image ? nb::cast(*std::move(image)) : to_bytes(file);
}

std::vector<bool> each_decodes(const std::vector<Image>& images) {
  std::vector<char> answers(images.size());
  interruptibly([&] {
    parallel_for(images.size(),
                 [&](std::size_t i) { answers[i] = decodes(*node_of(images[i]).source) ? 1 : 0; });
  });
  return {answers.begin(), answers.end()};
}

}  // namespace

void bind_opening(nb::module_& module) {
  module.def(
      "open_path",
      [](nb::handle path) -> nb::object {
        const std::string name = from_text(path);
        SharedBytes file;
        try {
          file = interruptibly([&] {
            std::optional<SharedBytes> early = take_read_ahead(name);
            return early ? *std::move(early) : read_file(name);
          });
        } catch (const DecodeError&) {
          if (is_pipe(name)) throw;
          return nb::none();
        }
        return node_or_bytes(file, name);
      },
      "Reads a file, or raises OSError. Returns its bytes where only Pillow can say what they hold.\n\n"
      "A large file of a format that C++ does not decode is left unread, and gives None.",
      nb::sig("def open_path(path: str | bytes, /) -> Node | bytes | None"));
  module.def(
      "read_ahead",
      [](const nb::list& paths) {
        std::vector<std::string> names;
        names.reserve(paths.size());
        for (const nb::handle path : paths) names.push_back(from_text(path));
        return read_ahead(std::move(names));
      },
      "Starts to read the files that `open_path` will probably get next, and drops those of the last call. "
      "Says whether storage made any of those wait.",
      nb::sig("def read_ahead(paths: list[str], /) -> bool"));
  module.def(
      "open_read_ahead",
      [](nb::handle path, int descriptor) -> nb::object {
        const std::string name = from_text(path);
        const auto file = interruptibly([&] { return take_read_ahead(name, descriptor); });
        return file ? node_or_bytes(*file, name) : nb::none();
      },
      "As `open_path` for a file that is open, but gives None unless it was read ahead.",
      nb::sig("def open_read_ahead(path: str, descriptor: int, /) -> Node | bytes | None"));
  module.def(
      "open_bytes",
      [](const nb::bytes& data, nb::handle name) { return open_file(share_bytes(data), from_text(name)); },
      "data"_a, "name"_a = "", "Returns None where only Pillow can say what the bytes hold.");
  module.def(
      "from_pixels",
      [](nb::handle array, std::optional<std::string_view> mode_name, nb::handle name, nb::handle stream) {
        const Stream queue = to_stream(stream);
        const Tensor pixels = import_array(array, queue, Access::Read, "from_array: the array");
        const std::optional<Mode> mode = mode_name ? std::optional(to_mode(*mode_name)) : std::nullopt;
        const Image copy = without_gil([&] { return Image::from_pixels(pixels, mode, queue); });
        return adopt_pixels(std::get<Tensor>(node_of(copy).source->content), mode, from_text(name));
      },
      "pixels"_a, "mode"_a = nb::none(), "name"_a = "", "stream"_a = nb::none(),
      "Copies an HW or HWC array of uint8, uint16 or float32, on its own device.");
  module.def(
      "with_palette",
      [](const Image& indices, const nb::bytes& colours, const nb::bytes& alphas) {
        Source source = *node_of(indices).source;
        source.palette = Palette{{colours.c_str(), colours.size()}, {alphas.c_str(), alphas.size()}};
        return from_source(std::move(source), node_of(indices).format);
      },
      "A source of mode P, with the palette that `convert` looks up.");
  module.def(
      "check_file_size",
      [](int width, int height, nb::handle name) {
        check_file_size({width, height}, {StandIn{}, from_text(name)});
      },
      "Raises DecodeError past the limit on pixels.");
  module.def(
      "check_file_bytes", [](std::size_t size, nb::handle name) { check_file_bytes(size, from_text(name)); },
      "Raises DecodeError past the limit on a file's bytes.");
  module.def(
      "check_scans",
      [](const nb::bytes& data, nb::handle name) {
        const FileFormat* format = find_file_format({data.c_str(), data.size()});
        try {
          if (format != nullptr) format->check_limits(share_bytes(data).bytes);
        } catch (const BadFile& error) {
          throw DecodeError(from_text(name), error.what());
        }
      },
      "Raises DecodeError for a file past a limit of its format, such as that on scans.");
  module.def("each_decodes", each_decodes, "`Node.decodes` of each, on the pool's threads.");
  module.def(
      "has_known_signature",
      [](const nb::bytes& start) {
        return find_file_format({start.c_str(), start.size()}) != nullptr;
      },
      "Whether these first bytes, 12 or more, are those of a format that C++ decodes.");
  module.def(
      "lacked_memory", [] { return std::exchange(errno, 0) == ENOMEM; },
      "Whether the last failed call of the C library on this thread lacked memory. It clears `errno`.");
  module.def(
      "stand_in",
      [](nb::handle name, nb::handle reason) { return stand_in(from_text(name), from_text(reason)); },
      "An RGB image that keeps a bad file's error until pixels are asked for.");
  module.def(
      "open_batch", open_batch, "sources"_a, "shape"_a, "mode"_a.none(), "others"_a,
      "Opens `bytes` and `str` paths on several threads, and converts them to `mode`.\n\n"
      "`others` gets the rest, and those that cannot be read or are for Pillow, and gives their nodes.");
}

}  // namespace headrace::bindings
