#include "graph/serialise.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "codecs/frames.hpp"
#include "core/storage.hpp"
#include "graph/walk.hpp"

namespace headrace {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<char, 3> kMagic = {'H', 'R', 'B'};
constexpr std::uint8_t kVersion = 1;
constexpr std::size_t kPreamble = 12;
constexpr std::size_t kBlobAlignment = 16;

enum class Kind : std::uint8_t {
  File = 0,
  Pixels = 1,
  StandIn = 2,
  Operation = 3,
  Binary = 4,
  Indices = 5,
  /// A 16-bit grey file. As a File it stands for its conversion to L, which is how version 0.1.0 opened it.
  DeepFile = 6,
  Frame = 7,
};

using Bytes = std::vector<std::uint8_t>;

template <class T>
void put(Bytes& out, const T& value) {
  out.resize(out.size() + sizeof value);
  std::memcpy(out.data() + out.size() - sizeof value, &value, sizeof value);
}

template <class T>
void put_at(Bytes& out, std::size_t offset, T value) {
  std::memcpy(out.data() + offset, &value, sizeof value);
}

void put_text(Bytes& out, const std::string& text) {
  put(out, static_cast<std::uint32_t>(text.size()));
  out.insert(out.end(), text.begin(), text.end());
}

void put_operation(Bytes& out, const Listed& listed) {
  const Node& node = *listed.node;
  put(out, node.other != nullptr ? Kind::Binary : Kind::Operation);
  if (node.other != nullptr) put(out, listed.other);
  put(out, listed.input);
  put(out, static_cast<std::uint16_t>(node.op.index()));
  put(out, std::uint16_t{0});
  const std::size_t start = out.size();
  node.op.visit([&](auto op) { op.fields([&](const char*, const auto& field) { put(out, field); }); });
  put_at(out, start - sizeof(std::uint16_t), static_cast<std::uint16_t>(out.size() - start));
}

[[noreturn]] void refuse_damaged() { refuse("these bytes are not a whole serialised Headrace image"); }
[[noreturn]] void refuse_newer() {
  refuse("these images were serialised by a later Headrace; upgrade to read them");
}

class Reader {
 public:
  explicit Reader(std::span<const std::uint8_t> bytes) : rest_(bytes) {}

  std::span<const std::uint8_t> take(std::size_t count) {
    if (count > rest_.size()) refuse_damaged();
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  template <class T>
  void read(T& value) {
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
  }

  template <class T>
  T get() {
    T value;
    read(value);
    return value;
  }

  std::string text() {
    const auto bytes = take(get<std::uint32_t>());
    return {bytes.begin(), bytes.end()};
  }

  std::size_t left() const { return rest_.size(); }

 private:
  std::span<const std::uint8_t> rest_;
};

class Unpacker {
 public:
  explicit Unpacker(const SharedBytes& data) : data_(data), blobs_(data.bytes), graph_({}) {
    if (blobs_.get<std::array<char, 3>>() != kMagic) refuse_damaged();
    if (blobs_.get<std::uint8_t>() > kVersion) refuse_newer();
    graph_ = Reader(blobs_.take(blobs_.get<std::uint64_t>()));
  }

  Batch read() {
    Shape shape;
    for (auto rank = graph_.get<std::uint32_t>(); rank > 0; --rank)
      shape.push_back(graph_.get<std::int64_t>());
    for (auto count = graph_.get<std::uint32_t>(); count > 0; --count) nodes_.push_back(read_node());
    std::vector<Image> images;
    while (graph_.left() > 0) images.push_back(earlier_node());
    return {std::move(images), std::move(shape)};
  }

 private:
  const Image& earlier_node() {
    const auto number = graph_.get<std::uint32_t>();
    if (number >= nodes_.size()) refuse_damaged();
    return nodes_[number];
  }

  SharedBytes blob() {
    const std::size_t offset = data_.bytes.size() - blobs_.left();
    blobs_.take(round_up(offset, kBlobAlignment) - offset);
    return {blobs_.take(graph_.get<std::uint64_t>()), data_.owner};
  }

  Image read_node() {
    const auto kind = graph_.get<Kind>();
    if (kind == Kind::Operation) return read_operation(std::nullopt);
    if (kind == Kind::Binary) return read_operation(earlier_node());
    if (kind > Kind::Frame) refuse_newer();
    std::string name = graph_.text();
    if (kind == Kind::StandIn) return stand_in(std::move(name), graph_.text());
    if (kind == Kind::Pixels) return read_pixels(std::move(name), std::nullopt);
    if (kind == Kind::Indices) return read_pixels(std::move(name), Palette{graph_.text(), graph_.text()});
    std::optional<Image> image =
        kind == Kind::Frame ? read_frame(std::move(name)) : open_file(blob(), std::move(name));
    if (!image) refuse_damaged();
    return kind == Kind::File && image->mode() == Mode::I16 ? image->convert(Mode::L) : *std::move(image);
  }

  std::optional<Image> read_frame(std::string name) {
    const auto packet = graph_.get<std::int32_t>();
    const auto run = graph_.get<std::uint32_t>();
    if (run == runs_.size()) runs_.push_back(blob());
    if (run >= runs_.size()) refuse_damaged();
    return open_frame(runs_[run], packet, std::move(name));
  }

  Image read_pixels(std::string name, std::optional<Palette> palette) {
    SharedBytes pixels = blob();
    const auto [height, width] = graph_.get<std::array<std::int32_t, 2>>();
    const auto mode = graph_.get<Mode>();
    const auto dtype = graph_.get<DType>();
    const Shape shape{height, width, channels_of(mode)};
    if (bytes_of(shape, dtype) != pixels.bytes.size()) refuse_damaged();
    if (address_of(pixels.bytes.data()) % size_of(dtype) != 0) pixels = copy_of(pixels.bytes);
    return adopt_pixels(Tensor::wrap(pointer_to<void>(address_of(pixels.bytes.data())), shape, {}, dtype,
                                     Device::cpu(), std::const_pointer_cast<void>(pixels.owner)),
                        mode, std::move(name), std::move(palette));
  }

  Image read_operation(const std::optional<Image>& other) {
    const Image& input = earlier_node();
    Op op = Op::at(graph_.get<std::uint16_t>());
    Reader fields(graph_.take(graph_.get<std::uint16_t>()));
    op.visit([&](auto operation) {
      operation.fields([&](const char*, auto& field) {
        if (fields.left() > 0) fields.read(field);
      });
      op = operation;
    });
    if (op.index() < 0 || fields.left() > 0) refuse_newer();
    return record(input, op, other);
  }

  const SharedBytes& data_;
  Reader blobs_;
  Reader graph_;
  std::vector<Image> nodes_;
  std::vector<SharedBytes> runs_;
};

}  // namespace

Packed::Packed(const Batch& batch, bool named) : named_(named) {
  put(graph_, kMagic);
  put(graph_, kVersion);
  put(graph_, std::uint64_t{0});
  put(graph_, static_cast<std::uint32_t>(batch.shape().size()));
  for (const std::int64_t length : batch.shape()) put(graph_, length);
  NodeList list;
  std::vector<int> roots;
  for (const Image& image : batch.images())
    roots.push_back(list.add(node_of(image), batch.images().size() == 1));
  put(graph_, static_cast<std::uint32_t>(list.nodes().size()));
  for (const Listed& listed : list.nodes())
    listed.input < 0 ? add_source(*listed.node) : put_operation(graph_, listed);
  for (const int root : roots) put(graph_, root);
  put_at(graph_, kPreamble - sizeof(std::uint64_t), std::uint64_t{graph_.size() - kPreamble});
  size_ = graph_.size();
  for (const SharedBytes& blob : blobs_) size_ = round_up(size_, kBlobAlignment) + blob.bytes.size();
}

void Packed::add_source(const Node& node) {
  const Source& source = *node.source;
  const auto start = [&](Kind kind) {
    put(graph_, kind);
    put_text(graph_, named_ ? source.name : std::string());
  };
  const auto add_blob = [&](SharedBytes blob) {
    put(graph_, std::uint64_t{blob.bytes.size()});
    blobs_.push_back(std::move(blob));
  };
  if (const EncodedFile* frame = video::frame_of(source)) {
    start(Kind::Frame);
    put(graph_, video::packet_of(*frame));
    const auto [run, is_new] = runs_.try_emplace(frame->bytes.data(), runs_.size());
    put(graph_, run->second);
    if (is_new) add_blob(*frame);
  } else if (const SharedBytes* file = source.encoded()) {
    start(node.format.wide ? Kind::DeepFile : Kind::File);
    add_blob(*file);
  } else if (const auto* tensor = std::get_if<Tensor>(&source.content)) {
    const Tensor pixels = tensor->to(Device::cpu());
    start(source.palette ? Kind::Indices : Kind::Pixels);
    if (source.palette) {
      put_text(graph_, source.palette->colours);
      put_text(graph_, source.palette->alphas);
    }
    add_blob({{static_cast<const std::uint8_t*>(pixels.data()), extent_of(pixels).bytes},
              TensorAccess::storage(pixels)});
    const Format& format = node.format;
    put(graph_, std::array{format.size.height, format.size.width});
    put(graph_, format.mode);
    put(graph_, format.dtype);
  } else {
    start(Kind::StandIn);
    put_text(graph_, std::get<StandIn>(source.content).reason);
  }
}

void Packed::write(std::span<std::uint8_t> out) const {
  if (out.size() < size_) refuse("the buffer has {} bytes, but the batch needs {}", out.size(), size_);
  std::uint8_t* next = std::copy(graph_.begin(), graph_.end(), out.data());
  for (const SharedBytes& blob : blobs_) {
    const auto offset = static_cast<std::size_t>(next - out.data());
    next = std::fill_n(next, round_up(offset, kBlobAlignment) - offset, 0);
    next = std::copy(blob.bytes.begin(), blob.bytes.end(), next);
  }
}

Batch unpack(const SharedBytes& data) { return Unpacker(data).read(); }

}  // namespace headrace
