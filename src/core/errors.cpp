#include "core/errors.hpp"

namespace headrace {

DecodeError::DecodeError(std::string source, std::string reason, std::int64_t index)
    : std::runtime_error(index < 0 ? fmt::format("cannot decode {}: {}", source, reason)
                                   : fmt::format("cannot decode image {} ({}): {}", index, source, reason)),
      source_(std::move(source)),
      reason_(std::move(reason)),
      index_(index) {}

}  // namespace headrace
