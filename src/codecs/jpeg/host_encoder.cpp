// Encoding with libjpeg-turbo, called as Pillow calls it.
#include <algorithm>
#include <csetjmp>
#include <cstdio>

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>

#include "codecs/jpeg/file_writer.hpp"
#include "codecs/jpeg/mcu_samples.hpp"
#include "core/thread_pool.hpp"

namespace headrace::jpeg {
namespace {

class Compressor {
 public:
  explicit Compressor(int channels) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = [](j_common_ptr state) {
      // NOLINTNEXTLINE(cert-err52-cpp): libjpeg's frames cannot be unwound
      std::longjmp(static_cast<Compressor*>(state->client_data)->on_error_, 1);
    };
    guarded([&] {
      jpeg_create_compress(&state_);
      state_.input_components = channels;
      state_.in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
      jpeg_set_defaults(&state_);
    });
  }
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() { jpeg_destroy_compress(&state_); }

  CodeSpecs codes() const {
    CodeSpecs specs{};
    for (int table = 0; table < CodeSpecs::kTables; ++table) {
      const JHUFF_TBL& from =
          *(table % 2 == 0 ? state_.dc_huff_tbl_ptrs : state_.ac_huff_tbl_ptrs)[table / 2];
      std::copy_n(from.bits + 1, kLongestCode, specs.tables[table].counts);
      std::ranges::copy(from.huffval, specs.tables[table].symbols);
    }
    return specs;
  }

  std::string encode(const Raster& raster, const JpegOptions& options) {
    state_.image_width = static_cast<JDIMENSION>(raster.size.width);
    state_.image_height = static_cast<JDIMENSION>(raster.size.height);
    state_.optimize_coding = options.optimize ? TRUE : FALSE;
    if (options.subsampling) {
      const McuGrid luma = McuGrid::of(raster.size, 3, *options.subsampling);
      state_.comp_info[0].h_samp_factor = luma.across;
      state_.comp_info[0].v_samp_factor = luma.down;
    }
    write_to_file();
    guarded([&] {
      jpeg_set_quality(&state_, options.quality, TRUE);
      jpeg_start_compress(&state_, TRUE);
    });
    for (int y = 0; y < raster.size.height; ++y) {
      stop_if_dropped(y);
      JSAMPROW row = interleaved_row(raster, y);
      guarded([&] { jpeg_write_scanlines(&state_, &row, 1); });
    }
    guarded([&] { jpeg_finish_compress(&state_); });
    file_.resize(file_.size() - destination_.free_in_buffer);
    return std::move(file_);
  }

 private:
  // The arguments are valid, so libjpeg can only lack memory. `calls` must hold nothing with a destructor.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(on_error_) != 0) throw std::bad_alloc();  // NOLINT(cert-err52-cpp)
    calls();
  }

  void write_to_file() {
    destination_.init_destination = [](j_compress_ptr state) { state->dest->empty_output_buffer(state); };
    destination_.term_destination = [](j_compress_ptr) {};
    destination_.empty_output_buffer = [](j_compress_ptr state) -> boolean {
      if (!static_cast<Compressor*>(state->client_data)->grow())
        state->err->error_exit(reinterpret_cast<j_common_ptr>(state));
      return TRUE;
    };
    state_.dest = &destination_;
  }

  bool grow() noexcept try {
    constexpr std::size_t kFirstBytes = 1 << 15;
    const std::size_t full = file_.size();
    file_.resize(std::max(2 * full, kFirstBytes));
    destination_.next_output_byte = reinterpret_cast<JOCTET*>(file_.data() + full);
    destination_.free_in_buffer = file_.size() - full;
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  JSAMPROW interleaved_row(const Raster& raster, int y) {
    const View& view = raster.view;
    if (view.step_x == view.channels && (view.channels == 1 || view.step_channel == 1))
      return pointer_to<JSAMPLE>(view.at(0, y));
    row_.resize(static_cast<std::size_t>(raster.size.width) * view.channels);
    for (int c = 0; c < view.channels; ++c) {
      const JSAMPLE* from = pointer_to<const JSAMPLE>(view.at(0, y)) + c * view.step_channel;
      for (std::int64_t x = 0; x < raster.size.width; ++x)
        row_[x * view.channels + c] = from[x * view.step_x];
    }
    return row_.data();
  }

  jpeg_compress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  std::jmp_buf on_error_{};
  std::string file_;
  std::vector<JSAMPLE> row_;
};

}  // namespace

const CodeSpecs& standard_codes() {
  static const CodeSpecs kCodes = Compressor(3).codes();
  return kCodes;
}

}  // namespace headrace::jpeg

namespace headrace {

void encode_jpeg_on_host(std::span<const Raster> rasters, const JpegOptions& options, const FileSink& sink) {
  std::vector<std::string> files(rasters.size());
  std::vector<std::size_t> sizes(rasters.size());
  parallel_for(rasters.size(), [&](std::size_t i) {
    files[i] = jpeg::Compressor(rasters[i].view.channels).encode(rasters[i], options);
    sizes[i] = files[i].size();
  });
  const std::vector<std::uint8_t*> places = sink(sizes);
  parallel_for(files.size(), [&](std::size_t i) { std::memcpy(places[i], files[i].data(), sizes[i]); });
}

}  // namespace headrace
