#include "codecs/video/run.hpp"

#include <algorithm>
#include <cstring>

#include "codecs/video/units.hpp"
#include "core/environment.hpp"

namespace headrace::video {
namespace {

static_assert(sizeof(RunHeader) == 108 && std::has_unique_object_representations_v<RunHeader>);

// Which packets a decoder can do without, since no other frame is predicted from theirs.
std::vector<bool> disposable(const Units& units, std::span<const Bytes> packets,
                             std::span<const int> leading) {
  std::vector<Units::Role> roles;
  roles.reserve(packets.size());
  int top_layer = 0;
  for (const Bytes packet : packets)
    top_layer = std::max(top_layer, roles.emplace_back(units.role_of(packet)).layer);
  std::vector<bool> found(packets.size());
  for (std::size_t i = 1; i < packets.size(); ++i)
    found[i] = !roles[i].is_needed_in_layer && roles[i].layer == top_layer;
  for (const int number : leading) found[number] = found[number] || roles[number].is_only_for_leading;
  return found;
}

}  // namespace

bool is_vp9_left_to_gpu() {
  static const bool is_asked_for = integer_variable("HEADRACE_NVDEC_VP9").value_or(0) != 0;
  return is_asked_for;
}

bool Coding::is_plain() const {
  const std::string_view format = pixel_format.data();
  return (format == "yuv420p" || format == "yuvj420p") && size.width % 2 == 0 && size.height % 2 == 0;
}

std::string_view Coding::why_not_on_gpu() const {
  if (!is("h264") && !is("hevc") && !is("vp9")) return "not H.264, HEVC or VP9";
  if (!is_plain()) return "not 8-bit 4:2:0 of even size";
  if (is("vp9") && !is_vp9_left_to_gpu())
    return "NVDEC hides damage in VP9; HEADRACE_NVDEC_VP9=1 accepts that";
  return is_interlaced != 0 ? "interlaced" : "";
}

Run::Run(Bytes bytes) : bytes_(bytes) { std::memcpy(&header_, bytes.data(), sizeof header_); }

bool Run::is_valid(Bytes bytes) {
  if (bytes.size() < sizeof(RunHeader)) return false;
  const Run run(bytes);
  const Coding& coding = run.coding();
  if (coding.codec.back() != 0 || coding.pixel_format.back() != 0 || coding.size.width < 1 ||
      coding.size.height < 1 || run.size() < 1 || run.header_.extradata_bytes < 0 ||
      run.end_of(-1) > bytes.size())
    return false;
  for (int i = 0; i < run.size(); ++i) {
    if (run.end_of(i) <= run.end_of(i - 1)) return false;
  }
  return run.end_of(run.size() - 1) == bytes.size();
}

std::size_t Run::extradata_offset() const { return sizeof header_ + size() * sizeof(std::uint64_t); }

// Number -1 is the extradata.
std::uint64_t Run::end_of(int number) const {
  std::uint64_t end = extradata_offset() + header_.extradata_bytes;
  if (number >= 0) std::memcpy(&end, bytes_.data() + sizeof header_ + number * sizeof end, sizeof end);
  return end;
}

Bytes Run::extradata() const { return bytes_.subspan(extradata_offset(), header_.extradata_bytes); }

Bytes Run::packet(int number) const { return bytes_.first(end_of(number)).subspan(end_of(number - 1)); }

PackedRun pack_run(const Coding& coding, Bytes extradata, std::span<const Bytes> packets,
                   std::span<const int> wanted, std::span<const int> leading) {
  std::vector<bool> is_dropped = disposable(Units(coding.codec.data(), extradata), packets, leading);
  for (const int number : wanted) is_dropped[number] = false;
  std::vector<Bytes> kept;
  std::vector<int> numbers;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    numbers.push_back(static_cast<int>(kept.size()));
    if (!is_dropped[i]) kept.push_back(packets[i]);
  }

  PackedRun run;
  for (const int number : wanted) run.wanted.push_back(numbers[number]);
  RunHeader header{coding, static_cast<int>(kept.size()), static_cast<int>(extradata.size()), 0,
                   run.wanted.back()};
  for (const int number : leading) {
    if (!is_dropped[number]) header.last_leading = std::max(header.last_leading, numbers[number]);
  }
  std::vector<std::uint64_t> ends;
  ends.reserve(kept.size());
  std::size_t size = sizeof header + kept.size() * sizeof(std::uint64_t) + extradata.size();
  for (const Bytes packet : kept) ends.push_back(size += packet.size());

  const std::shared_ptr<std::uint8_t[]> buffer = file_buffer(size);
  std::memcpy(buffer.get(), &header, sizeof header);
  std::uint8_t* next = buffer.get() + sizeof header;
  std::memcpy(next, ends.data(), std::span(ends).size_bytes());
  next = std::ranges::copy(extradata, next + std::span(ends).size_bytes()).out;
  for (const Bytes packet : kept) next = std::ranges::copy(packet, next).out;
  run.bytes = {{buffer.get(), size}, buffer};
  return run;
}

}  // namespace headrace::video
