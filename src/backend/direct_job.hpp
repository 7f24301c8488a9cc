// Work that a back end does directly on tensors. See ops/direct/plane.hpp.
#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "ops/direct/bilateral.hpp"
#include "ops/direct/clahe.hpp"
#include "ops/direct/copy.hpp"
#include "ops/direct/distortion.hpp"
#include "ops/direct/extremes.hpp"
#include "ops/direct/histogram.hpp"
#include "ops/direct/painting.hpp"
#include "ops/direct/suppression.hpp"
#include "ops/direct/yuv.hpp"

namespace headrace {

/// Its lists run in this order. The items of one list may run at the same time.
struct DirectJob {
  std::vector<direct::Copy> copies;
  std::vector<direct::YuvConversion> conversions;
  std::vector<direct::Equalisation> equalisations;
  std::vector<direct::Distortion> distortions;
  std::vector<direct::Bilateral> bilaterals;
  std::vector<direct::Histogram> histograms;
  std::vector<direct::Extremes> extremes;
  std::vector<direct::Suppression> suppressions;
  std::vector<direct::Canvas> canvases;
  /// Those of each canvas follow each other, the lowest first.
  std::vector<direct::Layer> layers;
  int thumbnails = 0;

  Storages reads;
  Storages writes;
  Stream stream;
};

}  // namespace headrace
