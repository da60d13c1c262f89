#pragma once

#include <cstdint>
#include <optional>

#include "model/clock.h"
#include "model/value.h"

namespace leasehold::memcached {

enum class Status : std::uint8_t {
  ok,             // Found, stored, touched, removed, released or counted.
  absent,         // A miss; NOT_FOUND; a fill whose token is unknown.
  not_stored,     // add on a value; replace, append or prepend on none.
  mismatch,       // EXISTS; a fill that was overtaken.
  not_numeric,    // Arithmetic on something else.
  too_large,      // Command::failed, or an append that outgrew the limit.
  out_of_memory,  //
  // No answer yet. These never reach the wire: see cache/answers.h.
  parked,
  deferred,
};

// The fields of a reply, which the three protocols each spell in their own way. The wire has no
// words for the four answers to a leased read, only marks:
//   Hit    ok                  (`granted` too for an early refresh)
//   Lease  absent, granted
//   Wait   absent, busy
//   Stale  ok, stale, and one of granted and busy
// memcached's placeholder is `ok` with an empty value, and one of granted and busy.
struct Result {
  Status status = Status::absent;
  bool granted = false;  // W: the caller fills, and `cas` is its token.
  bool busy = false;     // Z: somebody else fills.
  bool stale = false;    // X
  bool fetched = false;  // h: the item had been read before.

  Value value;  // Of a read.
  std::uint32_t flags = 0;
  std::uint64_t cas = 0;     // After the command.
  std::int64_t ttl_s = -1;   // Remaining after the command; -1 for no expiry.
  std::uint32_t idle_s = 0;  // l: since the previous access.
  std::uint64_t number = 0;  // The new number of an arithmetic command; `ms s`: the stored size.
  std::optional<std::uint64_t> floor;  // Of a granted lease.
  Instant resume_at;                   // When parked or deferred.

  [[nodiscard]] bool answered() const { return status < Status::parked; }
};

}  // namespace leasehold::memcached
