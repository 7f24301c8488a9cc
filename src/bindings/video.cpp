// From the packets that PyAV has found in a video to the nodes of its frames.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "backend/cuda/cuda.hpp"
#include "bindings/arguments.hpp"
#include "codecs/frames.hpp"
#include "codecs/video/ffmpeg.hpp"
#include "codecs/video/units.hpp"
#include "core/errors.hpp"
#include "graph/node.hpp"

namespace headrace::bindings {
namespace {

using namespace nb::literals;

video::Bytes span_of(const nb::bytes& bytes) {
  return {static_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

video::Coding coding_of(nb::handle format) {
  const auto name = [&](const char* field) {
    video::Coding::Name text{};
    nb::cast<std::string>(format.attr(field)).copy(text.data(), text.size() - 1);
    return text;
  };
  const auto number = [&](const char* field) { return nb::cast<int>(nb::int_(format.attr(field))); };
  return {.codec = name("codec"),
          .pixel_format = name("pixel_format"),
          .size = {number("width"), number("height")},
          .tag = nb::cast<std::uint32_t>(format.attr("tag")),
          .coded_bits = number("coded_bits"),
          .matrix = number("matrix"),
          .is_full_range = number("is_full_range"),
          .is_interlaced = number("is_interlaced")};
}

std::vector<Image> video_frames(nb::handle format, const nb::bytes& data,
                                const std::vector<std::array<std::size_t, 2>>& places,
                                const std::vector<int>& wanted, const std::vector<int>& leading,
                                nb::handle name) {
  std::vector<video::Bytes> packets;
  for (const auto& [offset, size] : places) {
    if (offset > data.size() || size > data.size() - offset) refuse("a packet lies outside the data");
    packets.push_back(span_of(data).subspan(offset, size));
  }
  const auto is_packet = [&](int number) { return number >= 0 && number < std::ssize(packets); };
  if (wanted.empty() || !std::ranges::all_of(wanted, is_packet) || !std::ranges::all_of(leading, is_packet))
    refuse("a frame is not among the packets");
  const auto extradata = nb::cast<nb::bytes>(format.attr("extradata"));
  const video::PackedRun run =
      video::pack_run(coding_of(format), span_of(extradata), packets, wanted, leading);
  std::vector<Image> frames;
  frames.reserve(wanted.size());
  for (const int packet : run.wanted) {
    std::optional<Image> frame = open_frame(run.bytes, packet, from_text(name));
    if (!frame) refuse("a packet or a frame is empty");
    frames.push_back(*std::move(frame));
  }
  return frames;
}

std::vector<int> picture_numbers(nb::handle format, const nb::typed<nb::iterable, nb::bytes>& packets) {
  const auto extradata = nb::cast<nb::bytes>(format.attr("extradata"));
  const video::Coding coding = coding_of(format);
  const video::Units units(coding.codec.data(), span_of(extradata));
  video::PictureNumbers reader(coding, span_of(extradata));
  std::vector<int> numbers;
  for (const nb::handle packet : packets)
    numbers.push_back(reader.next(units.heading_of(span_of(nb::cast<nb::bytes>(packet)))));
  return numbers;
}

void check_frame(const Image& image) {
  const Source& source = *node_of(image).source;
  try {
    if (const EncodedFile* frame = video::frame_of(source)) without_gil([&] { video::picture_of(*frame); });
  } catch (const BadFile& error) {
    throw DecodeError(source.description(), error.what());
  }
}

}  // namespace

void bind_video(nb::module_& module) {
  module.def(
      "use_ffmpeg_of", [](nb::handle library) { video::use_ffmpeg_of(from_text(library)); },
      "Names one of PyAV's compiled modules, whose FFmpeg decodes videos on the host.");
  module.def("video_frames", video_frames, "format"_a, "data"_a, "places"_a, "wanted"_a, "leading"_a,
             "name"_a,
             "The nodes of the `wanted` packets, which are listed in the order of showing.\n\n"
             "`places` gives the offset and size of each packet from a key frame on. `leading` lists those "
             "that are shown before the key frame.");
  module.def("picture_numbers", picture_numbers, "format"_a, "packets"_a,
             "Numbers that order the frames between two key frames. The least int32 stands for none.");
  module.def("check_frame", check_frame,
             "Decodes the node's source if that is a video's frame, and raises DecodeError if it is bad.");
  module.def("video_counts", cuda::video_counts,
             "Who has decoded runs of packets for a GPU, and why NVDEC left some to the host.");
  module.def(
      "video_support",
      [](const Device& device) {
        const cuda::VideoSupport support = without_gil([&] { return cuda::video_support(device); });
        return std::tuple(support.engines, support.codecs, support.absence);
      },
      "How many video engines a GPU has, their codecs, and why there are none.");
  module.def(
      "starts_cleanly",
      [](std::string_view codec, const nb::bytes& extradata, const nb::bytes& packet) {
        return video::Units(codec, span_of(extradata)).starts_cleanly(span_of(packet));
      },
      "Whether decoding can start at a packet that its container calls a key frame.");
  module.def(
      "heading_of_packet",
      [](std::string_view codec, const nb::bytes& extradata, const nb::bytes& packet) {
        const auto heading = video::Units(codec, span_of(extradata)).heading_of(span_of(packet));
        return nb::bytes(heading.data(), heading.size());
      },
      "As much of a packet as a decoder needs to tell its frame's format.");
}

}  // namespace headrace::bindings
