#pragma once

#include <vector>

#include "lease/turn.h"
#include "model/clock.h"
#include "model/report.h"

namespace leasehold::cache {

// Names a connection in wake-ups. The server chooses it, and never uses one twice.
using CallerId = lease::CallerId;

// One thread's side of every call: the time going in, the consequences coming out.
struct Context {
  Moment now;
  // Parked or deferred callers to resume. The server delivers and clears them; a spurious one is
  // harmless.
  std::vector<CallerId> wakeups;
  // Stale sets to log. The server clears them.
  std::vector<Incident> incidents;
  // Backs Result::value until the next call with this context.
  std::vector<char> scratch;
};

}  // namespace leasehold::cache
