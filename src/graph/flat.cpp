#include "graph/flat.hpp"

#include <map>
#include <set>

#include "codecs/bytes.hpp"
#include "codecs/formats.hpp"

namespace headrace {
namespace {

constexpr std::size_t kFlatAlignment = 16;

struct FlatNode {
  Format format;
  Op op;
  /// Earlier nodes, or -1.
  int input;
  int other;
  /// It is the next of the files. Any other source is the next of those in the stored form.
  bool is_file;
};

/// A part of the shared memory.
struct Piece {
  std::size_t offset = 0;
  std::size_t size = 0;
};

// The frames of a clip share their bytes, which are copied once.
using FileKey = std::pair<const std::uint8_t*, std::size_t>;

struct FlatFile {
  FileHeader header;
  int format;
  bool has_palette;
  Piece bytes, name, colours = {}, alphas = {};
  Survey survey = {};
};

static_assert(std::is_trivially_copyable_v<FlatNode> && std::is_trivially_copyable_v<FlatFile>);

// The arrays that follow the counts. After them come the names, the palettes and the files that were copied.
struct Sections {
  Sections(Address start, const FlatBatch::Counts& counts)
      : end(start + sizeof counts),
        nodes(next<FlatNode>(counts.nodes)),
        files(next<FlatFile>(counts.files)),
        images(next<int>(counts.images)),
        shape(next<std::int64_t>(counts.rank)),
        stored(next<std::uint8_t>(counts.stored_bytes)) {}

  template <class T>
  std::span<T> next(std::size_t count) {
    const Address start = round_up<Address>(end, kFlatAlignment);
    end = start + count * sizeof(T);
    return {pointer_to<T>(start), count};
  }

  Address end;
  std::span<FlatNode> nodes;
  std::span<FlatFile> files;
  std::span<int> images;
  std::span<std::int64_t> shape;
  std::span<std::uint8_t> stored;
};

struct Received {
  Batch stored;
  std::vector<Source> files = {};
  std::vector<Node> nodes = {};
};

Source source_of(const FlatFile& file, const SharedBytes& shared) {
  const auto bytes = [&](Piece piece) { return shared.bytes.subspan(piece.offset, piece.size); };
  const auto text = [&](Piece piece) { return std::string(as_text(bytes(piece))); };
  return {EncodedFile({bytes(file.bytes), shared.owner, file.survey, shared.arena},
                      file_format_at(file.format), file.header),
          text(file.name),
          file.has_palette ? std::optional(Palette{text(file.colours), text(file.alphas)}) : std::nullopt};
}

}  // namespace

FlatBatch::FlatBatch(const Batch& batch, std::span<const std::uint8_t> shared)
    : batch_(batch), shared_(shared) {
  for (const Image& image : batch.images()) images_.push_back(list_.add(node_of(image)));
  std::vector<Image> stored;
  std::size_t files = 0;
  std::set<FileKey> copies;
  const auto reserve = [&](const auto& bytes) { size_ += bytes.size() + kFlatAlignment; };
  for (const Listed& listed : list_.nodes()) {
    if (listed.input >= 0) continue;
    const Source& source = *listed.node->source;
    const EncodedFile* file = source.encoded();
    if (file == nullptr) {
      stored.push_back(borrowed(*listed.node));
      continue;
    }
    ++files;
    if (is_shared(file->bytes)) {
      lent_.push_back(*file);
    } else if (copies.emplace(file->bytes.data(), file->bytes.size()).second) {
      reserve(file->bytes);
    }
    reserve(source.name);
    if (source.palette) reserve(source.palette->colours), reserve(source.palette->alphas);
  }
  stored_.emplace(Batch(std::move(stored)));
  counts_ = {list_.nodes().size(), files, images_.size(), batch.shape().size(), stored_->size()};
  size_ += Sections(0, counts_).end;
}

// An address before the shared memory wraps around, to an offset past it.
bool FlatBatch::is_shared(std::span<const std::uint8_t> bytes) const {
  return address_of(bytes.data()) - address_of(shared_.data()) < shared_.size();
}

void FlatBatch::write(std::uint8_t* out) const {
  new (out) Counts(counts_);
  Sections sections(address_of(out), counts_);
  const auto piece = [&](std::span<const std::uint8_t> bytes) {
    return Piece{static_cast<std::size_t>(bytes.data() - shared_.data()), bytes.size()};
  };
  const auto copied = [&](const auto& bytes) {
    const std::span<std::uint8_t> room = sections.next<std::uint8_t>(bytes.size());
    std::ranges::copy(bytes, room.begin());
    return piece(room);
  };
  std::map<FileKey, Piece> copies;
  const auto copied_once = [&](std::span<const std::uint8_t> bytes) {
    const auto [copy, is_new] = copies.try_emplace({bytes.data(), bytes.size()});
    return is_new ? copy->second = copied(bytes) : copy->second;
  };
  FlatNode* next_node = sections.nodes.data();
  FlatFile* next_file = sections.files.data();
  for (const auto& [node, input, other, uses] : list_.nodes()) {
    const Source& source = *node->source;
    const EncodedFile* file = input < 0 ? source.encoded() : nullptr;
    new (next_node++) FlatNode{node->format, node->op, input, other, file != nullptr};
    if (file == nullptr) continue;
    auto* flat = new (next_file++)
        FlatFile{*file, number_of(*file->format), source.palette.has_value(),
                 is_shared(file->bytes) ? piece(file->bytes) : copied_once(file->bytes), copied(source.name)};
    const bool is_surveyed = is_shared(file->bytes) || file->survey.bytes > 0;
    flat->survey = is_surveyed ? file->survey : file->format->survey(file->bytes);
    if (!source.palette) continue;
    flat->colours = copied(source.palette->colours);
    flat->alphas = copied(source.palette->alphas);
  }
  std::ranges::copy(images_, sections.images.begin());
  std::ranges::copy(batch_.shape(), sections.shape.begin());
  stored_->write(sections.stored);
}

Batch read_flat(const SharedBytes& shared, std::size_t offset) {
  const Address start = address_of(shared.bytes.data() + offset);
  const Sections sections(start, *pointer_to<const FlatBatch::Counts>(start));
  const auto received = std::make_shared<Received>(Received{unpack({sections.stored, shared.owner})});
  // Nodes point into both vectors, so neither may grow past what is reserved.
  auto& [stored, files, nodes] = *received;
  files.reserve(sections.files.size());
  nodes.reserve(sections.nodes.size());
  auto next_stored = stored.images().begin();
  for (const FlatNode& flat : sections.nodes) {
    if (flat.input >= 0) {
      nodes.emplace_back(flat.format, flat.op, nodes[flat.input],
                         flat.other >= 0 ? &nodes[flat.other] : nullptr);
    } else if (flat.is_file) {
      nodes.emplace_back(flat.format, files.emplace_back(source_of(sections.files[files.size()], shared)));
    } else {
      nodes.emplace_back(flat.format, *node_of(*next_stored++).source);
    }
  }
  std::vector<Image> images;
  images.reserve(sections.images.size());
  for (const int image : sections.images) images.push_back(ImageAccess::make({received, &nodes[image]}));
  return {std::move(images), Shape(sections.shape.begin(), sections.shape.end())};
}

}  // namespace headrace
