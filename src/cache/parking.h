#pragma once

#include <optional>

#include "cache/call.h"
#include "cache/reading.h"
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

// Runs a read again that parked behind a miss. Kept out of line, off the path of a hit.
template <typename Request>
[[gnu::noinline]] typename Request::Answer resume_behind_miss(
    const Call& call, const Request& request,
    typename Request::Answer (*answer_hit)(const Call&, const Found&, const Request&)) {
  if (const auto parked = keep_waiting(call, request.options.may_park)) return *parked;
  const auto [found, waiter] = end_wait(call);
  if (found.current()) return answer_hit(call, found, request);
  if (waiter.delivery) {
    count_hit(call, request.options);
    return Hit{read_delivery(call, *waiter.delivery)};
  }
  miss_after_waiting(call, found, request.options, waiter);
  return Miss{};
}

// For a parked caller that has gone.
void abandon_wait(const Call& call);

}  // namespace leasehold::cache
