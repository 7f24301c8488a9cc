#include "core/cores.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <ctime>
#include <fstream>
#include <limits>
#include <vector>

#include "core/environment.hpp"
#include "core/portable.hpp"

namespace headrace {
namespace {

constexpr std::int64_t kAnyCores = std::numeric_limits<int>::max();

// A launcher's variable, or `otherwise` where it holds no count. Other programs use these names too.
std::int64_t launchers_count(const char* name, std::int64_t otherwise) {
  const std::string text = text_variable(name).value_or("");
  int count = -1;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count >= 0 ? count : otherwise;
}

std::vector<std::string> paths_like(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// One cgroup's own quota in cores, from the files of version 2 or 1.
std::int64_t quota_in(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? divide_up(quota, period) : kAnyCores;
}

// The tightest quota of this process's cgroup and those above it. In a container, the mounted root may be the
// process's own cgroup whatever its path says, and the walk ends there too.
std::int64_t quota_of_cores() {
  std::int64_t cores = quota_in("/sys/fs/cgroup");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string number, controllers, own;
       getline(groups, number, ':') && getline(groups, controllers, ':') && getline(groups, own);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    for (const std::string& mount : {controllers, std::string(controllers.empty() ? "unified" : "cpu")}) {
      for (std::size_t end = own.size(); end != std::string::npos;
           end = end == 0 ? std::string::npos : own.rfind('/', end - 1))
        cores = std::min(cores, quota_in(fmt::format("/sys/fs/cgroup/{}{}", mount, own.substr(0, end))));
    }
  }
  return cores;
}

// The launcher's other children that are pinned to other cores than `own`.
std::int64_t siblings_elsewhere(const cpu_set_t& own) {
  std::int64_t count = 0;
  for (const std::string& list : paths_like(fmt::format("/proc/{}/task/*/children", getppid()))) {
    std::ifstream children(list);
    for (pid_t child = 0; children >> child;) {
      cpu_set_t theirs;
      if (child == getpid() || sched_getaffinity(child, sizeof theirs, &theirs) != 0) continue;
      CPU_AND(&theirs, &theirs, &own);
      count += CPU_COUNT(&theirs) == 0 ? 1 : 0;
    }
  }
  return count;
}

// Where the launcher gives no number of ranks, assume the most that there can be.
int ranks_on_machine() {
  if (const std::int64_t ranks = launchers_count("LOCAL_WORLD_SIZE", 0); ranks > 0)
    return static_cast<int>(ranks);
  const std::int64_t rank = launchers_count("LOCAL_RANK", -1);
  if (rank < 0) return 1;
  // Lightning gives at most the size of the whole job, and runs one rank for each GPU.
  const std::int64_t gpus = std::ssize(paths_like("/dev/nvidia[0-9]*"));
  const std::int64_t nodes = launchers_count("NODE_RANK", 0) + 1;
  const std::int64_t most = launchers_count("WORLD_SIZE", gpus * nodes) / nodes;
  return static_cast<int>(std::max(gpus > 0 ? std::min(most, gpus) : most, std::min(rank + 1, kAnyCores)));
}

}  // namespace

int share_of_cores() {
  const std::int64_t ranks = ranks_on_machine();
  std::int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
  std::int64_t sharing = ranks;
  if (cpu_set_t own; sched_getaffinity(0, sizeof own, &own) == 0 && CPU_COUNT(&own) < cores) {
    cores = CPU_COUNT(&own);
    if (ranks > 1) sharing = std::max<std::int64_t>(ranks - siblings_elsewhere(own), 1);
  }
  return static_cast<int>(std::max<std::int64_t>(std::min(cores / sharing, quota_of_cores() / ranks), 1));
}

int recent_share_of_cores(bool now) {
  static constinit std::atomic<std::time_t> looked_at{0};
  static constinit std::atomic<int> known_ranks{0};
  static constinit std::atomic<int> share{0};
  const std::time_t second = std::time(nullptr);
  if (now || looked_at != second) {
    if (const int ranks = ranks_on_machine(); ranks != known_ranks) {
      share = share_of_cores();
      known_ranks = ranks;
    }
    looked_at = second;
  }
  return share;
}

}  // namespace headrace
