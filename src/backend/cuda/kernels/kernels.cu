// All kernels, as one module.
#include "backend/cuda/kernels/jpeg_blocks.cu"
#include "backend/cuda/kernels/jpeg_colour.cu"
#include "backend/cuda/kernels/jpeg_index.cu"
#include "backend/cuda/kernels/jpeg_pieces.cu"
#include "backend/cuda/kernels/point.cu"
#include "backend/cuda/kernels/reduce.cu"
#include "backend/cuda/kernels/resample.cu"
#include "backend/cuda/kernels/warp.cu"
