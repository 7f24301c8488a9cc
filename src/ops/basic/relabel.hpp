#pragma once

#include "ops/kinds.hpp"

namespace headrace::ops {

/// Changes what the image stands for in Python.
struct Relabel : ViewOp {
  static constexpr std::string_view name = "as_form";
  Form form = Form::Tensor;

  void fields(auto&& visit) { visit("form", form); }

  Format output(const Format& in) const {
    name_of(form);
    return in.with(form);
  }

  static IndexMap map(const Format& /*in*/) { return {}; }
};

}  // namespace headrace::ops
