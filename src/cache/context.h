#pragma once

#include <vector>

#include "lease/call_context.h"
#include "model/clock.h"
#include "model/report.h"
#include "store/segment.h"

namespace leasehold::cache {

// Names a connection in wake-ups. The server chooses it, and never uses one twice.
using CallerId = lease::CallerId;

// One thread's side of every call: the time going in, the consequences coming out.
struct Context {
  Moment now;  // A call moves it on, if another thread has already brought a later time.
  // Parked or deferred callers to resume. The server delivers and clears them; a spurious one is
  // harmless.
  std::vector<CallerId> wakeups;
  // Stale sets to log. The server clears them.
  std::vector<Incident> incidents;
  // Backs the value in an answer, until the next call with this context.
  std::vector<char> scratch = std::vector<char>(store::kSegmentBytes);
};

}  // namespace leasehold::cache
