// Every kernel, by name.
#pragma once

#define HEADRACE_KERNELS(X) \
  X(hr_count_stuffing)      \
  X(hr_drop_stuffing)       \
  X(hr_build_tables)        \
  X(hr_guess_pieces)        \
  X(hr_join_groups)         \
  X(hr_map_spans)           \
  X(hr_settle_spans)        \
  X(hr_sum_blocks)          \
  X(hr_list_blocks)         \
  X(hr_sum_dc)              \
  X(hr_transform_blocks)    \
  X(hr_build_scan_tables)   \
  X(hr_walk_scans)          \
  X(hr_gather_blocks)       \
  X(hr_colour)              \
  X(hr_inflate)             \
  X(hr_unfilter)            \
  X(hr_nv12)                \
  X(hr_forward_blocks)      \
  X(hr_count_symbols)       \
  X(hr_optimise_codes)      \
  X(hr_code_tiles)          \
  X(hr_place_tiles)         \
  X(hr_join_tiles)          \
  X(hr_jpeg_blocks)         \
  X(hr_jpeg_distortion)     \
  X(hr_copy)                \
  X(hr_convert_yuv)         \
  X(hr_count_slices)        \
  X(hr_join_counts)         \
  X(hr_slice_extremes)      \
  X(hr_place_extremes)      \
  X(hr_suppress)            \
  X(hr_thumbnails)          \
  X(hr_paint)               \
  X(hr_taps)                \
  X(hr_resample)            \
  X(hr_resample_wide)       \
  X(hr_resample_any)        \
  X(hr_warp)                \
  X(hr_count)               \
  X(hr_levels)              \
  X(hr_point)
