#include "codecs/png/libpng.hpp"

#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <vector>

#include "codecs/bytes.hpp"
#include "codecs/png/chunks.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"

namespace headrace::png {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(const EncodedFile& file)
      : file_(file),
        rest_(file.bytes),
        state_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {})),
        info_(png_create_info_struct(state_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&state_, &info_, nullptr); }

  void decode(Rect region, const View& out) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(state_)) != 0) throw BadFile(message_);  // NOLINT(cert-err52-cpp)
    read_rows(start(), region, out);
  }

 private:
  static void fail(png_structp state, const char* message) {
    auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(state));
    static_cast<void>(std::snprintf(self.message_, sizeof self.message_, "%s", message));
    png_longjmp(state, 1);
  }

  static void supply(png_structp state, png_bytep to, std::size_t count) {
    auto& rest = static_cast<PngDecoder*>(png_get_io_ptr(state))->rest_;
    if (count > rest.size()) png_error(state, "the file is truncated");
    std::copy_n(rest.data(), count, to);
    rest = rest.subspan(count);
  }

  // libpng jumps out of the next two functions on an error, so they must hold nothing with a destructor.

  // Asks for the samples of Pillow's mode, and gives the number of passes.
  int start() {
    png_set_read_fn(state_, this, supply);
    png_set_user_limits(state_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_crc_action(state_, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);  // They have been checked.
    png_set_keep_unknown_chunks(state_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_check_for_invalid_index(state_, 0);
    png_read_info(state_, info_);
    png_set_benign_errors(state_, 0);  // Pillow does not forgive all that libpng would.
    if (file_.mode == Mode::P) {
      png_set_packing(state_);
    } else if (png_get_bit_depth(state_, info_) < 8) {
      png_set_expand_gray_1_2_4_to_8(state_);
    }
    if (file_.mode != Mode::I16) png_set_strip_16(state_);
    if (file_.mode == Mode::RGBA && png_get_channels(state_, info_) == 2) png_set_gray_to_rgb(state_);
    const int passes = png_set_interlace_handling(state_);
    png_read_update_info(state_, info_);
    return passes;
  }

  // Every row is decoded: those above the region because it depends on them, and those below to find damage.
  // Each pass of an interlaced file adds to every row, so the region's are kept until the last.
  void read_rows(int passes, Rect region, const View& out) {
    const std::size_t stride = png_get_rowbytes(state_, info_);
    const int step = file_.mode == Mode::I16 ? 2 : png_get_channels(state_, info_);
    rows_.resize(stride * static_cast<std::size_t>(passes > 1 && !is_empty(region) ? region.height : 1));
    for (int pass = 1; pass <= passes; ++pass) {
      for (int y = 0; y < file_.size.height; ++y) {
        const bool wanted = !is_empty(region) && y >= region.y && y < bottom(region);
        std::uint8_t* row = wanted ? rows_.data() + (passes > 1 ? stride * (y - region.y) : 0) : nullptr;
        png_read_row(state_, row, nullptr);
        if (!wanted || pass < passes) continue;
        auto* target = pointer_to<std::uint32_t>(out.at(region.x, y));
        pack_row(step, row + std::ptrdiff_t{region.x} * step, region.width, target);
        if (file_.mode != Mode::I16) continue;
        // The high byte comes first.
        std::transform(target, target + region.width, target, [](std::uint32_t word) {
          return same_bits<std::uint32_t>(static_cast<float>(byte_of(word, 0) << 8 | byte_of(word, 1)));
        });
      }
    }
  }

  const EncodedFile& file_;
  std::span<const std::uint8_t> rest_;
  char message_[200]{};
  png_structp state_;
  png_infop info_;
  std::vector<std::uint8_t> rows_;
};

}  // namespace

void decode_with_libpng(const EncodedFile& file, Rect region, const View& out) {
  if (const std::string_view flaw = flaw_of(file); !flaw.empty()) throw BadFile(std::string(flaw));
  PngDecoder(file).decode(region, out);
}

}  // namespace headrace::png
