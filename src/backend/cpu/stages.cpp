#include "backend/cpu/stages.hpp"

#include "backend/cpu/box_blur.hpp"
#include "backend/cpu/opencv/rows.hpp"
#include "backend/cpu/points.hpp"
#include "backend/cpu/resample.hpp"
#include "backend/cpu/rows.hpp"
#include "backend/cpu/torch_rows.hpp"
#include "backend/cpu/window_rank.hpp"
#include "core/storage.hpp"
#include "core/thread_pool.hpp"

namespace headrace::cpu {
namespace {

// It copies its arguments and sets the fields whose values are known, so that the compiler
// can remove the branches on those fields from the loops.
template <class Warp>
[[gnu::flatten]] void warp_words(const Warp op, View input, const View other, Format in, int x, int y,
                                 std::span<std::uint32_t> row) {
  input.packed_u8 = true;
  in.dtype = DType::UInt8;
  in.wide = false;
  for (std::uint32_t& word : row) word = sample_at(op, input, in, other, x++, y).bytes;
}

Address table_at(const Plan& plan, int table) { return table < 0 ? 0 : address_of(&plan.tables[table]); }

struct Runner {
  const Plan& plan;
  Rect region;
  View input;
  Store store;
  Address scratch = 0;

  void operator()(std::monostate /*abandoned*/) const {}

  void operator()(const LoadWork& work) const {
    if (store.view.packed_u8) return load_on_host(*work.source, region, store.view);
    View packed = scratch_view(region, store.view.channels, store.is_float);
    const std::shared_ptr<Storage> memory = allocate_on_host(scratch_bytes(packed, region));
    packed.origin += memory->address();
    load_on_host(*work.source, region, packed);
    if (!is_empty(region)) Runner{plan, region, packed, store}(PointWork{});
  }

  void operator()(const ResampleWork& work) const { resample(work, region, input, store); }

  View other_of(const PlannedStep& step) const { return step.other_in(scratch, table_at(plan, step.table)); }

  // Makes the region from rows of Pixels, or of uint8 pixels packed into 32-bit words.
  template <class Element>
  void by_rows(auto&& fill) const {
    std::vector<Element> row(region.width);
    for (int y = region.y; y < bottom(region); ++y) {
      stop_if_dropped(y - region.y);
      fill(y, std::span(row));
      store_row(store, region.x, y, row);
    }
  }

  void operator()(const WarpWork& work) const {
    const Format& in = work.step.in;
    const View other = other_of(work.step);
    work.step.op.visit<BlockOp>([&](const auto& op) {
      op.make_rows(input, in, region, [&](int y, auto row) { store_row(store, region.x, y, row); });
    });
    work.step.op.visit<WarpOp>([&]<class T>(const T& op) {
      if constexpr (requires { opencv_rows(op, RowJob{}); }) {
        if (opencv_rows(op, {in, region, input, other, store})) return;
      }
      if constexpr (std::is_same_v<T, ops::cvcuda::WindowRank>) {
        if (rank_rows(op, {in, region, input, other, store})) return;
      }
      if constexpr (std::is_same_v<T, ops::BoxPass>) {
        box_blur_rows(op, in, region, input, store);
      } else if constexpr (requires { torch_rows(op, RowJob{}); }) {
        torch_rows(op, {in, region, input, other, store});
      } else if (input.packed_u8 && !store.is_float) {
        by_rows<std::uint32_t>([&](int y, auto row) { warp_words(op, input, other, in, region.x, y, row); });
      } else {
        by_rows<Pixel>([&](int y, auto row) {
          for (int i = 0; i < region.width; ++i) row[i] = sample_at(op, input, in, other, region.x + i, y);
        });
      }
    });
  }

  void operator()(const ReduceWork& work) const { work.for_each_tile(input, store, reduce); }

  static void reduce(const View& input, const Store& store, const Step& step) {
    step.op.visit<ReduceOp>([&](const auto& op) {
      const Format in = step.in;
      Histogram histogram = {};
      for (int y = 0; y < in.size.height; ++y) {
        for (int x = 0; x < in.size.width; ++x) {
          const std::uint32_t bytes = op.counted(load(input, x, y).bytes, in);
          for (int c = 0; c < input.channels; ++c) ++histogram[c][byte_of(bytes, c)];
        }
      }
      std::uint8_t tables[kMaxChannels][256];
      for (int c = 0; c < kMaxChannels; ++c) op.levels(histogram[c], c >= colours_of(in), tables[c]);
      for (int i = 0; i < 256; ++i)
        write(store, i, 0, {pack_bytes(tables[0][i], tables[1][i], tables[2][i], tables[3][i])});
    });
  }

  void operator()(const PointWork& work) const {
    if (work.step_count == 0 && has_word_rows(input)) {
      for (int y = region.y; y < bottom(region); ++y) {
        store_row(store, region.x, y,
                  std::span(pointer_to<const std::uint32_t>(input.at(region.x, y)), region.width));
      }
      return;
    }
    std::vector<Step> steps;
    for (const PlannedStep& step : plan.steps_of(work)) steps.push_back({step.op, step.in, other_of(step)});
    run_points(steps, region, input, store);
  }
};

}  // namespace

void run_stage(const Plan& plan, const Stage& stage, Address scratch) {
  // A bad file is an error even if none of its pixels are needed.
  if (is_empty(stage.region) && !std::holds_alternative<LoadWork>(stage.work)) return;
  std::visit(Runner{plan, stage.region, stage.input.in(scratch),
                    stage.store(scratch, table_at(plan, stage.table)), scratch},
             stage.work);
}

}  // namespace headrace::cpu
