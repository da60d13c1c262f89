#pragma once

#include <optional>

#include "cache/call.h"
#include "lease/waiter.h"

// A read that waits on the server, from parking to the end of its wait.
namespace leasehold::cache {

// Each gives nothing if the read must be answered at once.
[[nodiscard]] std::optional<Parked> park_behind_lease(const Call& call, Duration longest,
                                                      const lease::Terms& terms);
[[nodiscard]] std::optional<Parked> park_behind_miss(const Call& call, Duration longest);

// For a caller that is parked. When this gives nothing, call end_wait().
[[nodiscard]] std::optional<Parked> keep_waiting(const Call& call, bool may_park);

struct WaitOutcome {
  Found found;
  // Unless a value is current or was delivered, its lease or miss is the caller's to take.
  lease::Waiter waiter;
};
[[nodiscard]] WaitOutcome end_wait(const Call& call);

// For a parked caller that has gone.
void abandon_wait(const Call& call);

}  // namespace leasehold::cache
