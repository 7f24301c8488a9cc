// What `headrace run` does to many files at once, on the pool's threads.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings/arguments.hpp"
#include "bindings/digest.hpp"
#include "bindings/signals.hpp"
#include "codecs/bytes.hpp"
#include "codecs/tar.hpp"
#include "core/thread_pool.hpp"
#include "graph/serialise.hpp"

namespace headrace::bindings {
namespace {

constexpr std::size_t kSmallJobsAtOnce = 8;

std::vector<std::string> paths_of(nb::handle texts) {
  std::vector<std::string> paths;
  for (const nb::handle text : texts) paths.push_back(from_text(text));
  return paths;
}

std::vector<std::uintmax_t> file_sizes(nb::handle texts) {
  const std::vector<std::string> paths = paths_of(texts);
  std::vector<std::uintmax_t> sizes(paths.size());
  const auto measure = [&](std::size_t i) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(paths[i], error);
    sizes[i] = error ? 0 : size;
  };
  interruptibly([&] { parallel_for(paths.size(), measure, kSmallJobsAtOnce); });
  return sizes;
}

nb::list list_tars(nb::handle texts) {
  const std::vector<std::string> paths = paths_of(texts);
  std::vector<TarListing> listings(paths.size());
  interruptibly(
      [&] { parallel_for(paths.size(), [&](std::size_t i) { listings[i] = list_tar(paths[i]); }); });
  nb::list all;
  for (const TarListing& listing : listings) {
    nb::list members;
    for (const auto& [name, offset, size] : listing.members)
      members.append(nb::make_tuple(to_text(name), offset, size));
    all.append(nb::make_tuple(members, to_text(listing.damage)));
  }
  return all;
}

nb::list read_ranges(nb::handle text, const std::vector<std::pair<std::int64_t, std::size_t>>& ranges) {
  const std::filesystem::path path = from_text(text);
  nb::list contents;
  std::vector<std::span<std::uint8_t>> places;
  places.reserve(ranges.size());
  for (const auto& [offset, size] : ranges) places.emplace_back(append_unset_bytes(contents, size), size);
  interruptibly([&] {
    const OpenFile file(path);
    parallel_for(ranges.size(), [&](std::size_t i) { file.read(ranges[i].first, places[i]); });
  });
  return contents;
}

nb::bytes digest_of(nb::handle chunks) {
  Digest digest;
  for (const nb::handle item : chunks) {
    const auto chunk = nb::cast<nb::bytes>(item);
    digest.add({chunk.c_str(), chunk.size()});
  }
  return to_bytes(digest.value());
}

nb::list content_digests(const std::vector<Image>& images) {
  std::vector<XXH128_canonical_t> digests(images.size());
  const auto digest = [&](std::size_t i) {
    const Packed packed(Batch({images[i]}), /*named=*/false);
    const auto content = std::make_unique_for_overwrite<std::uint8_t[]>(packed.size());
    packed.write({content.get(), packed.size()});
    Digest hash;
    hash.add(as_text({content.get(), packed.size()}));
    digests[i] = hash.value();
  };
  interruptibly([&] { parallel_for(images.size(), digest); });
  nb::list all;
  for (const auto& one : digests) all.append(to_bytes(one));
  return all;
}

std::vector<std::size_t> footprints(const std::vector<Image>& images, nb::handle dtype) {
  const std::optional<DType> stored = to_dtype(dtype);
  std::vector<std::size_t> sizes;
  sizes.reserve(images.size());
  for (const Image& image : images) {
    const std::size_t values = area(whole(image.size())) * image.channels();
    sizes.push_back(is_stand_in(image)
                        ? 0
                        : values * size_of(stored.value_or(image.dtype())) + Packed(Batch({image})).size());
  }
  return sizes;
}

}  // namespace

void bind_bulk_files(nb::module_& module) {
  module.def("file_sizes", file_sizes, "The size of each file, or 0 where it has none.",
             nb::sig("def file_sizes(paths: collections.abc.Iterable[str], /) -> list[int]"));
  module.def(
      "footprints", footprints, "The bytes of each node's sources and of its pixels, or 0 for a stand-in.",
      nb::sig("def footprints(nodes: collections.abc.Sequence[Node], dtype: str | None, /) -> list[int]"),
      nb::arg(), nb::arg().none());
  module.def("list_tars", list_tars,
             "Each archive's members as name, offset and size, and why the rest cannot be listed.\n\n"
             "The offset is -1 for a member that is no plain file.",
             nb::sig("def list_tars(paths: collections.abc.Iterable[str], /) -> "
                     "list[tuple[list[tuple[str, int, int]], str]]"));
  module.def("read_ranges", read_ranges, "The bytes of a file at each offset and size.",
             nb::sig("def read_ranges(path: str, ranges: collections.abc.Sequence[tuple[int, int]], /) -> "
                     "list[bytes]"));
  module.def("digest_of", digest_of, "The XXH3 hash of 128 bits of the chunks, one after the other.",
             nb::sig("def digest_of(chunks: collections.abc.Iterable[bytes], /) -> bytes"));
  module.def(
      "content_digests", content_digests,
      "The digest of each node's pickled state without its sources' names. Equal digests mean equal pixels.",
      nb::sig("def content_digests(nodes: collections.abc.Sequence[Node], /) -> list[bytes]"));
}

}  // namespace headrace::bindings
