#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "model/clock.h"
#include "protocol/memcached/command.h"

// memcached's times, which are whole seconds, to and from the cache's instants.
namespace leasehold::memcached {

// When an exptime ends: 0 never, up to 30 days relative, and above that a Unix time.
[[nodiscard]] inline Instant expiry_of(std::int32_t exptime, const Moment& now) {
  constexpr std::chrono::seconds kLongestRelative = std::chrono::days{30};
  const std::chrono::seconds seconds{exptime};
  if (exptime == 0) return kNever;
  const Duration remaining = seconds > kLongestRelative ? seconds - now.unix_time : seconds;
  return now.at + std::max(remaining, Duration::zero());
}

[[nodiscard]] inline std::optional<Instant> expiry_of(std::optional<std::int32_t> exptime,
                                                      const Moment& now) {
  return exptime ? std::optional{expiry_of(*exptime, now)} : std::nullopt;
}

// To flush_all, 0 means at once.
[[nodiscard]] inline Instant flush_time_of(std::int32_t exptime, const Moment& now) {
  return exptime == 0 ? now.at : expiry_of(exptime, now);
}

// Rounded up, and -1 for never.
[[nodiscard]] inline std::int64_t ttl_seconds(Instant expires_at, Instant now) {
  if (expires_at == kNever) return -1;
  return std::max<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(expires_at - now).count(),
                                0);
}

// Meta flags act in the order given. This is the expiry that T, and N if the command creates the
// item, have set by the time of the flag `until`. Nothing if neither has.
[[nodiscard]] inline std::optional<Instant> expiry_set_before(char until, const Command& command,
                                                              bool creates, const Moment& now) {
  std::optional<Instant> expiry;
  for (const char flag : command.ttl_flags) {
    if (flag == until) break;
    if (flag == 'N' && creates) expiry = expiry_of(command.vivify, now);
    if (flag == 'T' && command.exptime) expiry = expiry_of(command.exptime, now);
  }
  return expiry;
}

// Of the item that N creates.
[[nodiscard]] inline Instant expiry_of_created(const Command& command, const Moment& now) {
  return *expiry_set_before('\0', command, true, now);
}

}  // namespace leasehold::memcached
