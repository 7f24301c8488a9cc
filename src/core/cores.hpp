// How many cores this process may keep busy.
#pragma once

namespace headrace {

/// The cores that affinity and the cgroups' quotas allow, divided among the ranks that share them.
int share_of_cores();

/// A cached share_of_cores(), cheap enough for every loop. It is computed again when the number of ranks has
/// changed, as it does in the process that Lightning makes rank 0. It looks at that number at most once a
/// second, or at once with `now`.
int recent_share_of_cores(bool now = false);

}  // namespace headrace
