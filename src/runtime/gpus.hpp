// Finding a GPU by what it is called in every process.
#pragma once

#include "headrace/device.hpp"

namespace headrace {

/// The one visible GPU or MIG instance whose UUID starts with `prefix`.
Device device_with_uuid(std::string_view prefix);

}  // namespace headrace
