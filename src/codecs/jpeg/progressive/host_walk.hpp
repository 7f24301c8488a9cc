// The walks, on a host thread.
//
// A walk is one chain of dependent look-ups, which a processor follows several times as fast as a GPU. So
// the host takes the walks that a batch would wait for. It writes the same notes, into the upload.
#pragma once

#include "codecs/jpeg/progressive/job.hpp"

namespace headrace::jpeg::progressive {

/// The chain's scans must be in the upload, which is in host memory. The work memory is not used.
void walk_on_host(const Job& job, int chain);

}  // namespace headrace::jpeg::progressive
