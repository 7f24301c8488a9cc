#include "backend/cpu/stages.hpp"

#include "backend/cpu/resample.hpp"
#include "backend/cpu/rows.hpp"
#include "core/storage.hpp"

namespace headrace::cpu {
namespace {

struct Runner {
  const Plan& plan;
  Rect region;
  View input;
  Store store;
  Address scratch = 0;

  void operator()(std::monostate /*abandoned*/) const {}

  void operator()(const LoadWork& work) const {
    View packed = scratch_view(region, store.view.channels, store.real);
    if (store.view.words) return load_on_host(*work.source, region, store.view);
    const std::shared_ptr<Storage> memory = allocate_on_host(scratch_bytes(packed, region));
    packed.origin += memory->address();
    load_on_host(*work.source, region, packed);
    Runner{plan, region, packed, store}(PointWork{});
  }

  void operator()(const ResampleWork& work) const {
    if (!is_empty(region)) resample(work, region, input, store);
  }

  void operator()(const WarpWork& work) const {
    work.step.op.visit<WarpOp>([&](const auto& op) {
      std::vector<Pixel> row(std::max(region.width, 0));
      for (int y = region.y; y < bottom(region); ++y) {
        for (int i = 0; i < region.width; ++i) row[i] = op.sample(input, work.step.in, region.x + i, y);
        store_row(store, region.x, y, row);
      }
    });
  }

  void operator()(const ReduceWork& work) const {
    if (is_empty(region)) return;
    work.step.op.visit<ReduceOp>([&](const auto& op) {
      const Format in = work.step.in;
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
    if (is_empty(region)) return;
    if (work.step_count == 0 && has_word_rows(input)) {
      for (int y = region.y; y < bottom(region); ++y) {
        store_row(store, region.x, y,
                  std::span(pointer_to<const std::uint32_t>(input.at(region.x, y)), region.width));
      }
      return;
    }
    std::vector<Pixel> row(region.width);
    for (int y = region.y; y < bottom(region); ++y) {
      for (int i = 0; i < region.width; ++i) row[i] = load(input, region.x + i, y);
      for (const PlannedStep& step : plan.steps_of(work)) {
        step.op.visit<PointOp>([&](const auto op) {
          const Format in = step.in;
          const View other = Place{step.other, step.other_producer}.in(scratch);
          int x = region.x;
          for (Pixel& pixel : row) apply_at(op, in, other, pixel, x++, y);
        });
      }
      store_row(store, region.x, y, row);
    }
  }
};

}  // namespace

void run_stage(const Plan& plan, const Stage& stage, Address scratch) {
  std::visit(
      Runner{plan, stage.region, stage.input.in(scratch),
             stage.store(scratch, stage.table < 0 ? 0 : address_of(&plan.tables[stage.table])), scratch},
      stage.work);
}

}  // namespace headrace::cpu
