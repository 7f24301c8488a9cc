#include "headrace/settings.hpp"

#include <array>
#include <atomic>
#include <limits>

#include "core/cores.hpp"
#include "core/environment.hpp"
#include "core/errors.hpp"

namespace headrace {
namespace {

struct Rule {
  const char* name;
  const char* variable;
  std::int64_t (*standard)();
  std::int64_t least;
  std::int64_t most;
};

constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

constexpr std::array kRules = {
    Rule{"threads", "HEADRACE_THREADS", []() -> std::int64_t { return recent_share_of_cores(); }, 1, 4096},
    Rule{"scratch_bytes", "HEADRACE_SCRATCH_BYTES", [] { return std::int64_t{1} << 30; }, 1 << 20, kNoLimit},
    Rule{"max_pixels", "HEADRACE_MAX_PIXELS", []() -> std::int64_t { return 178'956'970; }, 1, kNoLimit},
    Rule{"pillow_version", "HEADRACE_PILLOW_VERSION", []() -> std::int64_t { return 13; }, 11, kNoLimit},
    Rule{"max_scans", "HEADRACE_MAX_SCANS", []() -> std::int64_t { return 500; }, 1, kNoLimit},
    Rule{"max_output_bytes", "HEADRACE_MAX_OUTPUT_BYTES", [] { return std::int64_t{16} << 30; }, 1, kNoLimit},
    Rule{"locked_bytes", "HEADRACE_LOCKED_BYTES", [] { return std::int64_t{4} << 30; }, 0, kNoLimit},
    Rule{"max_file_bytes", "HEADRACE_MAX_FILE_BYTES", [] { return std::int64_t{4} << 30; }, 1, kNoLimit},
};

// Each holds its value plus one, so that zero means "the default".
constinit std::array<std::atomic<std::uint64_t>, kRules.size()> values{};
constinit std::array<std::atomic<bool>, kRules.size()> is_variable_read{};

}  // namespace

std::int64_t get(Setting setting) {
  const auto index = static_cast<std::size_t>(setting);
  if (!is_variable_read.at(index)) {
    const auto given = values[index] == 0 ? integer_variable(kRules[index].variable) : std::nullopt;
    if (given) set(setting, *given);
    is_variable_read[index] = true;
  }
  const std::uint64_t value = values[index];
  return value == 0 ? kRules[index].standard() : static_cast<std::int64_t>(value - 1);
}

void set(Setting setting, std::int64_t value) {
  const auto index = static_cast<std::size_t>(setting);
  const Rule& rule = kRules.at(index);
  if (value < rule.least || value > rule.most) {
    refuse("settings.{} ({}) is {}, but must be at {} {}", rule.name, rule.variable, value,
           value < rule.least ? "least" : "most", value < rule.least ? rule.least : rule.most);
  }
  values[index] = static_cast<std::uint64_t>(value) + 1;
}

}  // namespace headrace
