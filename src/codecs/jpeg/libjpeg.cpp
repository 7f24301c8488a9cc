#include "codecs/jpeg/libjpeg.hpp"

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <vector>

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>

#include "codecs/bytes.hpp"
#include "codecs/jpeg/pillow_rules.hpp"
#include "codecs/jpeg/scan.hpp"
#include "core/errors.hpp"
#include "core/rect.hpp"

namespace headrace::jpeg {
namespace {

// libjpeg treats the edges of a crop as the image's when it upsamples, which changes the pixels next to them.
constexpr int kCropMargin = 2;

// Pillow comes with libjpeg-turbo 3, and earlier versions smooth progressive blocks differently.
constexpr bool kSmoothsAsPillow = LIBJPEG_TURBO_VERSION_NUMBER >= 3000000;

class Decompressor {
 public:
  explicit Decompressor(std::span<const std::uint8_t> file) : file_(file) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = [](j_common_ptr state) {
      auto& self = *static_cast<Decompressor*>(state->client_data);
      state->err->format_message(state, self.message_);
      std::longjmp(self.on_error_, 1);  // NOLINT(cert-err52-cpp): libjpeg's frames cannot be unwound
    };
    // Pillow ignores every warning.
    errors_.emit_message = [](j_common_ptr state, int level) {
      state->err->num_warnings += level < 0 ? 1 : 0;
    };
    source_.next_input_byte = file.data();
    source_.bytes_in_buffer = file.size();
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.fill_input_buffer = [](j_decompress_ptr) -> boolean { return FALSE; };
    source_.resync_to_restart = jpeg_resync_to_restart;
    source_.skip_input_data = [](j_decompress_ptr state, long count) {
      const std::size_t skipped = std::min<std::size_t>(std::max(count, 0L), state->src->bytes_in_buffer);
      state->src->next_input_byte += skipped;
      state->src->bytes_in_buffer -= skipped;
    };
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&state_); }

  /// With `complete`, the scan is known to run to the end of the image, so what `region` leaves out can be
  /// skipped.
  void decode(Size size, bool complete, Rect region, const View& out) {
    row_.resize(static_cast<std::size_t>(size.width));
    if (setjmp(on_error_) != 0) throw BadFile(message_);  // NOLINT(cert-err52-cpp)
    if (!read(size, complete, region, out)) throw BadFile("the file is truncated");
  }

  /// After decoding a whole file: whether Pillow, which gives libjpeg a piece at a time, may get another
  /// result.
  bool depends_on_pieces(const Header& header) const {
    using namespace std::string_view_literals;
    // Pillow fails on every large arithmetic file. Headrace decodes those that show no damage.
    if (header.arithmetic) return file_.size() > kPillowPiece && errors_.num_warnings > 0;
    // libjpeg chooses between two readers of bits by how much input is left, and one takes a fill byte within
    // data for a marker.
    const std::string_view taken = as_text(file_.first(file_.size() - source_.bytes_in_buffer));
    return !header.progressive && taken.find("\xFF\xFF\0"sv, header.scan) != std::string_view::npos;
  }

 private:
  // libjpeg estimates missing coefficients from neighbouring blocks, some of which a crop would hide.
  bool may_smooth_blocks() const {
    if (state_.coef_bits == nullptr) return false;
    return std::any_of(state_.coef_bits, state_.coef_bits + state_.num_components, [](const auto& missing) {
      return std::any_of(missing, missing + kSmoothedCoefficients, [](int bits) { return bits != 0; });
    });
  }

  // libjpeg jumps out of this function on an error, so it must hold nothing with a destructor.
  bool read(Size size, bool complete, Rect region, const View& out) {
    jpeg_create_decompress(&state_);
    state_.src = &source_;
    if (jpeg_read_header(&state_, TRUE) != JPEG_HEADER_OK) return false;
    if (Size{static_cast<int>(state_.image_width), static_cast<int>(state_.image_height)} != size) {
      throw BadFile("the file gives two different sizes");
    }
    const bool cmyk = state_.num_components == 4;
    state_.out_color_space = cmyk ? JCS_CMYK : JCS_EXT_RGBX;
    if (jpeg_start_decompress(&state_) == FALSE) return false;

    if (!kSmoothsAsPillow && may_smooth_blocks())
      throw BadFile("scans are missing, and libjpeg-turbo before version 3 fills them in unlike Pillow");

    // Of a file with several scans, libjpeg has by now read every one.
    complete = complete || (jpeg_input_complete(&state_) != FALSE && !may_smooth_blocks());
    JDIMENSION left = 0;
    if (complete && !is_empty(region)) {
      const Rect wider = intersection(grown(region, kCropMargin, 0), whole(size));
      left = static_cast<JDIMENSION>(wider.x);
      auto width = static_cast<JDIMENSION>(wider.width);
      // libjpeg replicates chroma that is at most two samples wide, even where only the crop is.
      if (wider.width > 8) {
        jpeg_crop_scanline(&state_, &left, &width);
      } else {
        left = 0;
      }
      jpeg_skip_scanlines(&state_, static_cast<JDIMENSION>(region.y));
    }
    const bool direct = static_cast<int>(state_.output_width) == region.width;
    for (int y = static_cast<int>(state_.output_scanline); y < (complete ? bottom(region) : size.height);
         ++y) {
      const bool wanted = y >= region.y && y < bottom(region);
      auto* target = pointer_to<std::uint32_t>(out.at(region.x, y));
      auto* row = reinterpret_cast<JSAMPROW>(wanted && direct ? target : row_.data());
      if (jpeg_read_scanlines(&state_, &row, 1) != 1) return false;
      if (!wanted) continue;
      if (!direct) std::copy_n(row_.data() + (region.x - static_cast<int>(left)), region.width, target);
      // Pillow takes all CMYK files to be inverted, as Adobe writes them.
      if (cmyk) std::transform(target, target + region.width, target, std::bit_not<>());
    }
    // Pillow accepts some files that end after their last row, but which depends on its libjpeg.
    return complete || jpeg_finish_decompress(&state_) != FALSE;
  }

  std::span<const std::uint8_t> file_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  std::jmp_buf on_error_{};
  char message_[JMSG_LENGTH_MAX]{};
  std::vector<std::uint32_t> row_;
};

}  // namespace

void decode_with_libjpeg(std::span<const std::uint8_t> file, const Header& header, Rect region,
                         const View& out) {
  const bool complete = header.simple && runs_to_end_of_image(file.subspan(header.scan));
  if (!complete) check_scans(file);
  if (!header.simple && has_doubtful_metadata(file, header)) throw BadFile("its metadata is damaged");
  Decompressor decompressor(file);
  decompressor.decode(header.size, complete, region, out);
  if (!complete && decompressor.depends_on_pieces(header)) throw BadFile("its data is damaged");
}

}  // namespace headrace::jpeg
