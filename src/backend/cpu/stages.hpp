// Running one stage on one thread.
#pragma once

#include "plan/plan.hpp"

namespace headrace::cpu {

/// Throws BadFile from a load.
void run_stage(const Plan& plan, const Stage& stage, Address scratch);

}  // namespace headrace::cpu
