#include "backend/cpu/direct.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backend/direct_job.hpp"
#include "core/thread_pool.hpp"

namespace headrace::cpu {
namespace {

void run_item(const direct::Copy& copy) {
  constexpr std::int64_t kUnitsInShare = 1 << 16;
  parallel_for(divide_up(copy.units, kUnitsInShare), [copy](std::size_t share) {
    const std::int64_t first = static_cast<std::int64_t>(share) * kUnitsInShare;
    const std::int64_t end = std::min(first + kUnitsInShare, copy.units);
    if (copy.axis_count == 1) {
      const std::int64_t skipped = first * copy.unit_bytes;
      std::copy_n(pointer_to<const std::uint8_t>(copy.from) + skipped, (end - first) * copy.unit_bytes,
                  pointer_to<std::uint8_t>(copy.to) + skipped);
    } else {
      for (std::int64_t i = first; i < end; ++i) copy.copy_unit(i);
    }
  });
}

[[gnu::flatten]] void convert_units(const direct::YuvConversion item, int first, int end) {
  for (int unit = first; unit < end; ++unit) item.convert(unit);
}

void run_item(const direct::YuvConversion& item) {
  constexpr int kUnitsInShare = 1 << 12;
  parallel_for(divide_up(item.units(), kUnitsInShare), [&](std::size_t share) {
    const int first = static_cast<int>(share) * kUnitsInShare;
    convert_units(item, first, std::min(first + kUnitsInShare, item.units()));
  });
}

[[gnu::flatten]] void run_item(direct::Equalisation item) {
  std::vector<std::uint8_t> tables(static_cast<std::size_t>(item.tiles()) * direct::Equalisation::kLevels);
  item.tables = address_of(tables.data());
  for (int tile = 0; tile < item.tiles(); ++tile) {
    std::array<std::uint32_t, direct::Equalisation::kLevels> counts{};
    item.for_each_level(tile, 0, 1, [&](int level) { ++counts[level]; });
    item.levels.levels(counts.data(), /*alpha=*/false, item.table(tile));
  }
  for (int unit = 0; unit < item.units(); ++unit) item.map(unit);
}

[[gnu::flatten]] void distort_row(const direct::Distortion item, int mcu_y) {
  using Op = direct::Distortion::Op;
  const jpeg::McuGrid grid = item.grid();
  Op::Quantiser quantisers[2][jpeg::kBlockSize];
  for (int i = 0; i < jpeg::kBlockSize; ++i) {
    for (int kind = 0; kind < 2; ++kind) quantisers[kind][i] = Op::Quantiser::at(i, kind == 1, item.quality);
  }
  for (int mcu_x = 0; mcu_x * grid.width() < grid.size.width; ++mcu_x) {
    jpeg::SampleBlock blocks[jpeg::McuGrid::kMostBlocks];
    for (int i = 0; i < grid.luma_blocks(); ++i) item.read(mcu_x, mcu_y, i, blocks);
    for (int i = 0; i < grid.blocks(); ++i)
      Op::round_trip(blocks[i], quantisers[i < grid.luma_blocks() ? 0 : 1]);
    for (int i = 0; i < grid.luma_blocks(); ++i) item.write(mcu_x, mcu_y, i, blocks);
  }
}

void run_item(const direct::Distortion& item) {
  for (int mcu_y = 0; mcu_y * item.grid().height() < item.from.size.height; ++mcu_y) {
    stop_if_dropped();
    distort_row(item, mcu_y);
  }
}

[[gnu::flatten]] void run_item(const direct::Bilateral item) {
  direct::Bilateral::Surroundings pairs;
  for (int index = 0; index < item.tiles(); ++index) {
    stop_if_dropped();
    const Rect tile = item.tile(index);
    item.with_channels([&]<class Channels>(Channels) {
      item.read<Channels::value>(tile, 0, 1, pairs);
      for (int y = 0; y < tile.height; ++y) {
        for (int x = 0; x < tile.width; x += kQuad) item.filter<Channels::value>(tile, x, y, pairs);
      }
    });
  }
}

[[gnu::flatten]] void run_item(const direct::Histogram item) {
  std::array<std::int32_t, direct::Histogram::kLevels + 1> counts{};
  for (int run = 0; run < item.runs(); ++run) item.for_each_level(run, [&](int level) { ++counts[level]; });
  for (int level = 0; level < direct::Histogram::kLevels; ++level)
    item.counts.at<std::int32_t>(level) = counts[level];
}

void run_item(const direct::Extremes& item) {
  item.with_bits([&]<class Bits>(Bits) {
    using Least = direct::Least<direct::Extremes::Key<Bits>>;
    Least found[2] = {Least::none(), Least::none()};
    for (int run = 0; run < item.runs(); ++run) item.add_run<Bits>(run, found);
    for (int side = 0; side < 2; ++side) {
      const direct::Extremes::Side& out = item.sides[side];
      if (!out.is_wanted()) continue;
      item.put_value<Bits>(side, found[side].key, found[side].count);
      int index = 0;
      for (int run = 0; index < std::min(found[side].count, out.places.size.height) && run < item.runs();
           ++run)
        item.for_each_place<Bits>(run, side, found[side].key,
                                  [&](int x, int y) { out.put_place(index++, x, y); });
      while (index < out.places.size.height) out.put_place(index++, 0, 0);
    }
  });
}

void run_item(const direct::Suppression& item) {
  std::vector<direct::Suppression::Box> candidates;
  std::vector<int> rows;
  for (int row = 0; row < item.count(); ++row) {
    const auto box = item.box(row);
    item.kept.at<std::uint8_t>(0, row) = 0;
    if (item.is_candidate(box)) candidates.push_back(box), rows.push_back(row);
  }
  for (int own = 0; own < std::ssize(rows); ++own) {
    stop_if_dropped(own);
    bool kept = true;
    for (int other = 0; kept && other < std::ssize(rows); ++other)
      kept = !item.suppresses(candidates[other], candidates[own], other < own);
    item.kept.at<std::uint8_t>(0, rows[own]) = kept ? 1 : 0;
  }
}

void make_thumbnail(const direct::Canvas& canvas, const direct::Layer& blur, direct::Thumbnail& thumbnail) {
  const auto fill = [](auto& square, auto value_at) {
    for (int j = 0; j < direct::kThumbnailSide; ++j) {
      for (int i = 0; i < direct::kThumbnailSide; ++i) square[j][i] = value_at(i, j);
    }
  };
  direct::Canvas::RowSums rows;
  fill(thumbnail, [&](int i, int j) { return canvas.sample(blur, i, j); });
  fill(rows, [&](int i, int j) { return canvas.along_row(blur, thumbnail, i, j); });
  fill(thumbnail, [&](int i, int j) { return direct::Canvas::blurred(blur, rows, i, j); });
}

void paint_canvas(const direct::Canvas& canvas, std::span<const direct::Layer> layers,
                  direct::Thumbnail* thumbnails) {
  for (const direct::Layer& layer : layers) {
    if (layer.thumbnail >= 0) make_thumbnail(canvas, layer, thumbnails[layer.thumbnail]);
  }
  std::vector<std::uint32_t> overlay(canvas.image.size.width);
  for (int y = 0; y < canvas.image.size.height; ++y) {
    stop_if_dropped(y);
    Rect touched;
    for (const direct::Layer& layer : layers) {
      const Rect row = intersection(layer.rect, {0, y, canvas.image.size.width, 1});
      touched = bounding(touched, row);
      for (int x = row.x; x < right(row); x = contains(layer.hole, x, y) ? right(layer.hole) : x + 1)
        layer.add_to(overlay[x], x, y, thumbnails);
    }
    for (int x = touched.x; x < right(touched); ++x) canvas.paint(x, y, std::exchange(overlay[x], 0));
  }
}

}  // namespace

void run_direct_job(const DirectJob& job) {
  const auto run_each = [](const auto& items) {
    parallel_for(items.size(), [&](std::size_t i) { run_item(items[i]); });
  };
  for (const direct::Copy& copy : job.copies) run_item(copy);
  for (const direct::YuvConversion& conversion : job.conversions) run_item(conversion);
  run_each(job.equalisations);
  run_each(job.distortions);
  run_each(job.bilaterals);
  run_each(job.histograms);
  run_each(job.extremes);
  run_each(job.suppressions);
  const std::shared_ptr<Storage> thumbnails = allocate_on_host(job.thumbnails * sizeof(direct::Thumbnail));
  parallel_for(job.canvases.size(), [&](std::size_t i) {
    const direct::Canvas& canvas = job.canvases[i];
    paint_canvas(canvas, std::span(job.layers).subspan(canvas.first_layer, canvas.layer_count),
                 pointer_to<direct::Thumbnail>(thumbnails->address()));
  });
}

}  // namespace headrace::cpu
