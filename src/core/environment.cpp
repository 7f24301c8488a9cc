#include "core/environment.hpp"

#include <sched.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <fstream>

#include "core/errors.hpp"
#include "core/portable.hpp"

namespace headrace {

std::optional<std::string> text_variable(const char* name) {
  const char* raw = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return raw != nullptr ? std::optional<std::string>(raw) : std::nullopt;
}

std::optional<std::int64_t> integer_variable(const char* name) {
  const std::optional<std::string> raw = text_variable(name);
  if (!raw || raw->empty()) return std::nullopt;
  const std::string_view text = *raw;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) refuse("{} is '{}', but must be a whole number", name, text);
  return value;
}

int share_of_cores() {
  std::int64_t machine = sysconf(_SC_NPROCESSORS_ONLN);
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    machine = std::min(machine, divide_up(quota, period));
  }
  std::int64_t cores = machine;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    cores = std::min<std::int64_t>(cores, CPU_COUNT(&allowed));
  const std::int64_t ranks = std::max<std::int64_t>(integer_variable("LOCAL_WORLD_SIZE").value_or(1), 1);
  // A rank that is pinned to no more than its share has been given its cores already.
  if (cores * ranks > machine) cores /= ranks;
  return static_cast<int>(std::max<std::int64_t>(cores, 1));
}

}  // namespace headrace
