// The host's video decoders: those of the FFmpeg that PyAV brings.
//
// Pool threads may not take the GIL, so they call PyAV's libraries directly. Headrace is built without
// FFmpeg's headers. It uses only functions, named options, and the first fields of four structs, which have
// kept their places over many releases and are checked when the libraries are loaded.
#pragma once

#include <limits>
#include <memory>
#include <string>

#include "codecs/frames.hpp"
#include "codecs/video/run.hpp"

namespace headrace::video {

/// Names a shared library that links to libavcodec and libswscale. It is loaded when a frame is first
/// decoded.
void use_ffmpeg_of(const std::string& library);

/// The start of FFmpeg's AVFrame.
struct AvFrame {
  std::array<std::uint8_t*, 8> data;
  std::array<int, 8> linesize;
  std::uint8_t** extended_data;
  int width, height, samples, format;
  std::array<int, 4> other_fields;
  std::int64_t pts;

  const std::uint8_t* row(int plane, int y) const { return data[plane] + std::int64_t{y} * linesize[plane]; }
};

/// Whether the picture has the stream's size, and both are as Coding::is_plain() says.
bool is_plain(const AvFrame& picture, const Coding& coding);

/// Interleaved RGB of the stream's size, as swscale makes it. Throws BadFile.
struct RgbRows {
  RgbRows(const AvFrame& picture, const Coding& coding);

  std::size_t pitch;
  std::vector<std::uint8_t> bytes;
};

/// Decodes on the calling thread alone. All calls throw BadFile for bad data.
class HostDecoder {
 public:
  /// `extradata` may end with a container's palette of 1024 bytes and then "Palette!".
  HostDecoder(const Coding& coding, Bytes extradata);

  /// receive() must have given all that it has.
  void send(Bytes packet, int number);
  /// Says that no packet follows, so that receive() gives the frames that were held back.
  void finish();
  /// The next frame in the order of showing, or null if that needs more packets or there is none.
  Picture receive();

 private:
  std::shared_ptr<void> context_;
  std::vector<std::uint8_t> palette_;
};

struct AvParser;

/// Reads the order of showing from the headers of H.264, HEVC or MPEG video, without decoding it.
class PictureNumbers {
 public:
  static constexpr int kNone = std::numeric_limits<int>::min();

  PictureNumbers(const Coding& coding, Bytes extradata);

  /// Takes the packets' headings in turn. Between two key frames, one that is shown later has no lower
  /// number. kNone says that the header cannot be read.
  int next(std::vector<std::uint8_t> heading);

 private:
  std::shared_ptr<void> context_;
  std::shared_ptr<AvParser> parser_;
  bool is_in_headers_;
  int latest_ = 0;
};

}  // namespace headrace::video
