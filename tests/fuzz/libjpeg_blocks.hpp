// The reference for the GPU's decoders: the coefficients that libjpeg reads.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "codecs/jpeg/header.hpp"
#include "target.hpp"

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>

namespace headrace::fuzz {

/// Quantised coefficients, row by row.
using Block = std::array<std::int16_t, DCTSIZE2>;

/// A file's blocks, in the order of a baseline scan. It is a finding if libjpeg refuses the file.
inline std::vector<Block> libjpeg_blocks(File file, const jpeg::Header& header, int mcus_across,
                                         int mcus_down) {
  jpeg_decompress_struct state{};
  jpeg_error_mgr errors{};
  state.err = jpeg_std_error(&errors);
  errors.emit_message = [](j_common_ptr, int) {};
  errors.error_exit = [](j_common_ptr failed) {
    failed->err->output_message(failed);
    require(false, "libjpeg accepts every file that the GPU decodes");
  };
  jpeg_create_decompress(&state);
  jpeg_mem_src(&state, file.data(), file.size());
  jpeg_read_header(&state, TRUE);
  jvirt_barray_ptr* planes = jpeg_read_coefficients(&state);
  std::vector<Block> blocks;
  for (int mcu = 0; mcu < mcus_across * mcus_down; ++mcu) {
    for (int c = 0; c < header.component_count; ++c) {
      const jpeg::Component& component = header.components[c];
      for (int y = 0; y < component.down; ++y) {
        JBLOCKROW row = *state.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&state), planes[c],
                                                       mcu / mcus_across * component.down + y, 1, FALSE);
        for (int x = 0; x < component.across; ++x)
          std::copy_n(row[mcu % mcus_across * component.across + x], DCTSIZE2, blocks.emplace_back().begin());
      }
    }
  }
  jpeg_destroy_decompress(&state);
  return blocks;
}

}  // namespace headrace::fuzz
