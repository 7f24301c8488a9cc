// A paste is a point step whose mask travels as a channel of the patch, so a run of pastes is one pass. What
// a paste hides is not computed, if the rest is a rectangle. A table on the host is uploaded once, and at the
// end of a chain it is folded into the store.
#include "plan/planner.hpp"

#include <algorithm>

#include "core/storage.hpp"

namespace headrace {
namespace {

// The pixels of a look-up's table, if they are a source's on the host. The plan then holds the table.
const Tensor* host_table(const Node& node) {
  if (node.other == nullptr || node.other->input != nullptr || node.other->on_gpu != nullptr ||
      !node.op.is<ops::LookUp>())
    return nullptr;
  return std::get_if<Tensor>(&node.other->source->content);
}

}  // namespace

const Task& Planner::add_task(std::span<const Output> outputs) {
  Task task{.first_stage = plan_.stages.size()};
  const std::size_t earlier_tables = plan_.tables.size();
  enter(outputs);
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) pass_on_needs(*entry);
  first_step_ = plan_.steps.size();
  for (std::size_t i = 0; i < entries_.size(); ++i) make(static_cast<int>(i));
  for (std::size_t i = 0; i < outputs.size(); ++i) finish(roots_[i], outputs[i]);
  tables_.adopt_host_tables(std::span(plan_.steps).subspan(first_step_));
  task.stage_count = plan_.stages.size() - task.first_stage;
  task.new_tables = plan_.tables.size() - earlier_tables;
  buffers_.place(plan_, task);
  return plan_.tasks.emplace_back(task);
}

void Planner::remove_task() {
  plan_.stages.resize(plan_.tasks.back().first_stage);
  plan_.steps.resize(first_step_);
  tables_.remove(plan_.tasks.back().new_tables);
  plan_.tasks.pop_back();
}

void Planner::append(const Planner& later) {
  std::vector<int> tables;
  tables.reserve(later.plan_.tables.size());
  for (const Table& table : later.plan_.tables) tables.push_back(tables_.share(table));
  plan_.append(later.plan_, tables);
  std::ranges::copy(later.sources_on_gpu_, std::back_inserter(sources_on_gpu_));
}

// Makes an entry for each node, after those of its inputs.
void Planner::enter(std::span<const Output> outputs) {
  list_.clear();
  roots_.clear();
  for (const Output& output : outputs)
    roots_.push_back(output.node != nullptr ? list_.add(*output.node, outputs.size() == 1) : -1);
  entries_.assign(list_.nodes().size(), {});
  for (std::size_t i = 0; i < entries_.size(); ++i) static_cast<Listed&>(entries_[i]) = list_.nodes()[i];
  for (const int root : roots_) {
    if (root >= 0) entries_[root].needed = entries_[root].touched = whole(entries_[root].node->format.size);
  }
}

void Planner::pass_on_needs(const Entry& entry) {
  if (entry.input < 0) return;
  const Node& node = *entry.node;
  const auto need = [&](int index, Rect needed, Rect touched) {
    entries_[index].needed = bounding(entries_[index].needed, needed);
    entries_[index].touched = bounding(entries_[index].touched, touched);
  };
  const bool is_point = node.op.is<PointOp>();
  const bool widens = entry.touched != entry.needed && node.op.is<ViewOp>();
  const Rect needed = node.needs(entry.needed);
  need(entry.input, needed, is_point ? entry.touched : widens ? node.needs(entry.touched) : needed);
  if (entry.other >= 0 && host_table(node) == nullptr) {
    need(entry.other, node.needs_of_other(entry.needed),
         node.needs_of_other(is_point ? entry.touched : entry.needed));
  }
}

void Planner::make_source(Entry& entry) {
  const Node& node = *entry.node;
  if (const Tensor* pixels = node.source->on_gpu()) {
    sources_on_gpu_.push_back(node.source);
    entry.place = {view_of(*pixels)};
  } else if (is_empty(entry.touched) && std::holds_alternative<Tensor>(node.source->content)) {
    // A file, in contrast, is loaded even so, since it may be bad.
    entry.place = {scratch_view({}, node.format.channels(), node.format.in_floats())};
  } else {
    entry.place = add_stage({LoadWork{node.source}, entry.needed, {}, {}}, node.format, entry.touched);
  }
}

// Padding an empty image makes one pixel, and a view that repeats it.
void Planner::make_constant(Entry& entry) {
  const Node& node = *entry.node;
  const PlannedStep step{{node.op, node.input->format}};
  entry.place = add_stage({WarpWork{step}, {0, 0, 1, 1}, entries_[entry.input].place, {}}, node.format);
  entry.place.view.step_x = entry.place.view.step_y = 0;
}

void Planner::make(int index) {
  Entry& entry = entries_[index];
  const Node& node = *entry.node;
  entry.base = index;
  if (entry.input < 0) return make_source(entry);
  const Entry& input = entries_[entry.input];
  const Format& in = input.node->format;
  if (is_empty(whole(in.size)) && node.op.is<ops::Pad>()) return make_constant(entry);
  if (entry.other >= 0) {
    entry.other_place =
        settle(entry.other, node.needs_of_other(entry.needed), node.needs_of_other(entry.touched));
  }
  node.op.visit([&]<class T>(const T& op) {
    if constexpr (std::is_base_of_v<WarpOp, T> || std::is_base_of_v<BlockOp, T>) {
      const Place from = settle(entry.input, node.needs(entry.needed));
      const PlannedStep step{{node.op, in, entry.other_place.view}, entry.other_place.producer};
      entry.place = add_stage({WarpWork{step}, entry.needed, from, {}}, node.format, entry.touched);
    } else if constexpr (std::is_base_of_v<ReduceOp, T>) {
      const Place from = settle(entry.input, node.needs(entry.needed));
      const Rect table = is_empty(entry.needed) ? Rect{} : whole(node.format.size);
      entry.place =
          add_stage({ReduceWork{{node.op, in}, op.tiles()}, table, from, {}}, node.format, entry.touched);
    } else if constexpr (std::is_base_of_v<ResampleOp, T>) {
      make_resize(entry, op);
    } else if constexpr (std::is_base_of_v<ViewOp, T>) {
      const IndexMap map = op.map(in);
      const bool settles = input.positional && map != IndexMap{};
      entry.place =
          settles ? settle(entry.input, node.needs(entry.needed), node.needs(entry.touched)) : input.place;
      entry.place.view = map.through(entry.place.view);
      entry.base = settles ? entry.input : input.base;
      entry.positional = !settles && input.positional;
    } else {
      entry.place = input.place;
      entry.base = input.base;
      entry.positional = input.positional || T::positional;
    }
  });
}

void Planner::make_resize(Entry& entry, const ops::Resize& op) {
  const Format& in = entry.node->input->format;
  const auto pass = [&](bool vertical, Rect region, Rect touched) {
    entry.place =
        add_stage({ResampleWork{op.axis(vertical, in), vertical, in.wide ? DType::UInt16 : in.dtype},
                   region,
                   entry.place,
                   {}},
                  in, touched);
  };
  entry.place = settle(entry.input, entry.node->needs(entry.needed));
  const bool first = op.vertical_first != 0;
  const bool both = op.changes(first, in) && op.changes(!first, in);
  if (both) pass(first, is_empty(entry.needed) ? Rect{} : op.pass_needs(!first, entry.needed, in), {});
  pass(op.changes(!first, in) ? !first : first, entry.needed, entry.touched);
  if (in.is_float() && in.dtype != DType::Float32) {
    plan_.steps.push_back({{ops::Cast{{}, in.dtype}, in}});
    entry.place =
        add_stage({PointWork{plan_.steps.size() - 1, 1}, entry.needed, entry.place, {}}, in, entry.touched);
  }
}

// Runs the point steps that an entry has waiting, so that another kind of stage can read `region` of it.
// Where that is all that anyone needs, later users start from the result.
Place Planner::settle(int index, Rect region, Rect touched) {
  Entry& entry = entries_[index];
  const PointWork work = pending_steps(index);
  if (work.step_count == 0) return entry.place;
  const bool for_all = region == entry.needed;
  const Place place =
      add_stage({work, region, entry.place, {}}, entry.node->format, for_all ? entry.touched : touched);
  if (for_all) {
    entry.place = place;
    entry.base = index;
    entry.positional = false;
  }
  return place;
}

// Appends an entry's waiting point steps to the plan's.
PointWork Planner::pending_steps(int index) {
  const std::size_t first = plan_.steps.size();
  for (int i = index; i != entries_[index].base; i = entries_[i].input) {
    const Node& node = *entries_[i].node;
    if (const Tensor* table = host_table(node)) {
      plan_.steps.push_back({{node.op, node.input->format, view_of(*table)}, -1, kOnHost});
    } else if (node.op.is<PointOp>()) {
      const Place& other = entries_[i].other_place;
      plan_.steps.push_back({{node.op, node.input->format, other.view}, other.producer});
    }
  }
  std::reverse(plan_.steps.begin() + static_cast<std::ptrdiff_t>(first), plan_.steps.end());
  return {first, plan_.steps.size() - first};
}

void Planner::finish(int index, const Output& output) {
  const Size size = index < 0 ? Size{} : output.node->format.size;
  const float value = index < 0 ? 0 : output.pad;
  for (const Rect rest : {from_edges(size.width, 0, output.size.width, size.height),
                          from_edges(0, size.height, output.size.width, output.size.height)}) {
    if (!is_empty(rest)) plan_.stages.push_back(fill_stage(output.view, output.result, rest, value));
  }
  if (index < 0) return;

  const Format& format = output.node->format;
  PointWork work = pending_steps(index);
  const auto steps = std::span(plan_.steps).subspan(work.first_step);
  work.step_count = tabulated_tail(steps);
  const bool tabulate =
      work.step_count < steps.size() || (!format.in_floats() && is_float(output.view.dtype));
  const Stage last{.work = work,
                   .region = whole(size),
                   .input = entries_[index].place,
                   .output = {output.view},
                   .is_float = format.in_floats() && !tabulate,
                   .table = tabulate ? tables_.table_for(steps.subspan(work.step_count),
                                                         format.in_floats() ? DType::Float32 : DType::UInt8,
                                                         output.view.dtype)
                                     : -1,
                   .result = output.result};
  plan_.steps.resize(work.first_step + work.step_count);
  if (work.step_count > 0 || !retarget(index, output.view, last)) plan_.stages.push_back(last);
}

// Where nothing else reads the stage that made an entry's pixels, makes that stage write straight to the
// output of `last`, which would only have copied them.
bool Planner::retarget(int index, View view, const Stage& last) {
  const int base = entries_[index].base;
  if (last.input.producer < 0 || entries_[base].uses > 1) return false;
  if (plan_.stages[last.input.producer].region != entries_[base].needed) return false;  // It is a constant.

  for (int i = index; i != base; i = entries_[i].input) {
    if (entries_[i].uses > 1) return false;
    const Node& node = *entries_[i].node;
    node.op.visit<ViewOp>([&](const auto& op) { view = op.map(node.input->format).inverse().through(view); });
  }
  Stage& producer = plan_.stages[last.input.producer];
  producer.output = {view};
  producer.table = last.table;
  producer.result = last.result;
  return true;
}

// Adds a stage that writes pixels like `format` to scratch memory, which has room for `touched` too.
Place Planner::add_stage(Stage stage, const Format& format, Rect touched) {
  const Rect extent = bounding(touched, stage.region);
  stage.is_float = format.in_floats();
  stage.output = {scratch_view(extent, format.channels(), stage.is_float),
                  static_cast<int>(plan_.stages.size())};
  stage.bytes = scratch_bytes(stage.output.view, extent);
  return plan_.stages.emplace_back(stage).output;
}

}  // namespace headrace
