#pragma once

#include "backend/backend.hpp"

namespace headrace::cpu {

void run_direct_job(const DirectJob& job);

}  // namespace headrace::cpu
