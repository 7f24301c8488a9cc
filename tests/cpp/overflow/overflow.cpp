// Tells the Python tests where libjpeg-turbo's 16-bit arithmetic can overflow in a damaged file.
//
// Its inverse DCT keeps the results of the column pass, and sums of two of them, in 16 bits. So a block is
// safe if those results, computed here without any limit, are below 2^14. An encoder's stay near 2^12.
#include <algorithm>
#include <array>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <numbers>

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>

namespace {

bool can_overflow(const JCOEF* block, const UINT16* quantisers) {
  static const auto weights = [] {
    std::array<std::array<double, DCTSIZE>, DCTSIZE> all{};
    for (int y = 0; y < DCTSIZE; ++y) {
      for (int k = 0; k < DCTSIZE; ++k)
        all[y][k] = k == 0 ? 4 : 4 * std::numbers::sqrt2 * std::cos((2 * y + 1) * k * std::numbers::pi / 16);
    }
    return all;
  }();
  for (int x = 0; x < DCTSIZE; ++x) {
    for (const auto& row : weights) {
      double sum = 0;
      for (int k = 0; k < DCTSIZE; ++k) sum += row[k] * block[k * DCTSIZE + x] * quantisers[k * DCTSIZE + x];
      if (std::abs(sum) >= (1 << 14) - 2) return true;
    }
  }
  return false;
}

void mark_component(jpeg_decompress_struct& state, const jpeg_component_info& component,
                    jvirt_barray_ptr blocks, bool* mask) {
  const long across = state.max_h_samp_factor / component.h_samp_factor;
  const long down = state.max_v_samp_factor / component.v_samp_factor;
  const long width = state.image_width;
  // Upsampling carries a sample one pixel beyond its own.
  const long reach = across * down > 1 ? 1 : 0;
  for (long y = 0; y < component.height_in_blocks; ++y) {
    JBLOCKROW row =
        *state.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&state), blocks, y, 1, FALSE);
    for (long x = 0; x < component.width_in_blocks; ++x) {
      if (!can_overflow(row[x], component.quant_table->quantval)) continue;
      const long left = std::max(x * DCTSIZE * across - reach, 0L);
      const long right = std::min((x + 1) * DCTSIZE * across + reach, width);
      const long bottom = std::min<long>((y + 1) * DCTSIZE * down + reach, state.image_height);
      for (long line = std::max(y * DCTSIZE * down - reach, 0L); line < bottom; ++line)
        std::fill(mask + line * width + left, mask + line * width + right, true);
    }
  }
}

}  // namespace

/// Sets the pixels that such blocks touch in `mask`, which has the image's size. Leaves it alone on an error.
extern "C" [[gnu::visibility("default")]] void mark_overflows(const unsigned char* file, std::size_t size,
                                                              bool* mask) {
  jpeg_decompress_struct state{};
  jpeg_error_mgr errors{};
  std::jmp_buf on_error;
  state.err = jpeg_std_error(&errors);
  state.client_data = &on_error;
  errors.emit_message = [](j_common_ptr, int) {};
  errors.error_exit = [](j_common_ptr failed) {
    std::longjmp(*static_cast<std::jmp_buf*>(failed->client_data), 1);  // NOLINT(cert-err52-cpp)
  };
  if (setjmp(on_error) == 0) {  // NOLINT(cert-err52-cpp): libjpeg's frames cannot be unwound
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, file, size);
    jpeg_read_header(&state, TRUE);
    jvirt_barray_ptr* planes = jpeg_read_coefficients(&state);
    for (int c = 0; c < state.num_components; ++c) {
      if (state.comp_info[c].quant_table != nullptr)
        mark_component(state, state.comp_info[c], planes[c], mask);
    }
  }
  jpeg_destroy_decompress(&state);
}
