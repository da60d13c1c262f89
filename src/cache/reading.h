#pragma once

#include <optional>

#include "cache/call.h"
#include "cache/guarding.h"

// The steps that all reads share.
namespace leasehold::cache {

// Counts the item's value against the budget for transfers, if it is large. Do this before anything
// else, since a read that must wait for that budget is to change nothing.
[[nodiscard]] std::optional<Deferred> borrow_value(Call& call, const Found& found,
                                                   const ReadOptions& options);

[[nodiscard]] Entry read_entry(const Call& call, const Found& found, const ReadOptions& options);
// Also counts as a use of the item, if the options say so.
[[nodiscard]] Entry use_entry(const Call& call, const Found& found, const ReadOptions& options);
// A value that a fill handed to this parked reader.
[[nodiscard]] Entry read_delivery(const Call& call, const lease::Delivery& delivery);

// The item's expiry afterwards, which the guard may have limited. Nothing if there was no memory.
[[nodiscard]] std::optional<Instant> change_expiry(const Call& call, const Found& found,
                                                   Instant expires_at);
// Gives the item the options' new expiry, if any. False if there was no memory.
[[nodiscard]] bool apply_new_expiry(const Call& call, const Found& found,
                                    const ReadOptions& options, Entry& entry);

// Such a read is an invalidation, even if it misses, and so it never parks.
[[nodiscard]] inline bool sets_past_expiry(const Call& call, const ReadOptions& options) {
  return options.new_expiry && *options.new_expiry <= call.now();
}

void count_hit(const Call& call, const ReadOptions& options);
void count_miss(const Call& call, const ReadOptions& options);
// Tells eviction that the key had no current value, and counts why if that is known.
void note_absence(const Call& call);

// A miss that takes no lease. It is Miss unless the guard parks it.
[[nodiscard]] std::optional<Parked> miss_plainly(const Call& call, const Found& found,
                                                 const ReadOptions& options,
                                                 const SpentMiss& spent);
// The same, once it has waited in vain.
void miss_after_waiting(const Call& call, const Found& found, const ReadOptions& options,
                        const lease::Waiter& waiter);

}  // namespace leasehold::cache
