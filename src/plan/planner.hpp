// From chains of operations to stages.
#pragma once

#include "graph/walk.hpp"
#include "plan/buffers.hpp"
#include "plan/plan.hpp"
#include "plan/tables.hpp"

namespace headrace {

/// An image and where its pixels go.
struct Output {
  /// Null for an output that is all zeros.
  const Node* node = nullptr;
  View view;
  /// The size of the view. What the image leaves of it, at the right and bottom, is set to `pad`.
  Size size;
  float pad = 0;
  /// The caller's number for it.
  int result = 0;
};

/// Builds a plan, a task at a time. It touches no pixels and no device.
///
/// Regions flow backwards, from what the outputs show to what each node must make. Then stages are
/// made forwards. Crops and flips only change views, point steps wait until something needs their
/// result, and the last stage of a chain stores straight into the output, through a table if steps remain.
class Planner {
 public:
  Planner() : tables_(plan_.tables) {}

  /// Adds a task in which the outputs share whatever nodes they have in common.
  const Task& add_task(std::span<const Output> outputs);
  /// Takes back the latest task.
  void remove_task();
  /// Adds the tasks of another planner, and shares the tables that both have made.
  void append(const Planner& later);

  Plan& plan() { return plan_; }
  /// The sources whose tensors the stages read in place.
  const std::vector<const Source*>& sources_on_gpu() const { return sources_on_gpu_; }

 private:
  /// A node's pixels: those of entry `base`, seen through `place`, after the point steps between the two.
  struct Entry : Listed {
    Rect needed = {};
    /// What may be read. It holds `needed`, and the pixels that a point stage reads only to paste over them.
    Rect touched = {};
    Place place = {};
    int base = -1;
    /// One of those steps depends on the pixel's place, so they must run before the pixels move.
    bool positional = false;
    /// For a binary operation, the pixels of `other`, with no point steps left to run.
    Place other_place = {};
  };

  void enter(std::span<const Output> outputs);
  void pass_on_needs(const Entry& entry);
  void make(int index);
  void make_source(Entry& entry);
  void make_constant(Entry& entry);
  void make_resize(Entry& entry, const ops::Resize& op);
  Place settle(int index, Rect region, Rect touched = {});
  void finish(int index, const Output& output);
  bool retarget(int index, View view, const Stage& last);
  PointWork pending_steps(int index);
  Place add_stage(Stage stage, const Format& format, Rect touched = {});

  Plan plan_;
  TableMaker tables_;
  BufferPlacer buffers_;
  /// Of the latest task.
  std::size_t first_step_ = 0;
  NodeList list_;
  std::vector<Entry> entries_;
  std::vector<int> roots_;
  std::vector<const Source*> sources_on_gpu_;
};

}  // namespace headrace
