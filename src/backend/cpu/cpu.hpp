// The CPU back end.
#pragma once

#include "backend/backend.hpp"

namespace headrace::cpu {

Backend& backend();

}  // namespace headrace::cpu
