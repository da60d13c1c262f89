#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/clock.h"
#include "model/value.h"

namespace leasehold {

enum class Status : std::uint8_t {
  ok,             // Found, stored, touched, removed, released or counted.
  absent,         // A miss; NOT_FOUND; a fill whose token is unknown.
  not_stored,     // add on a value; replace, append or prepend on none.
  mismatch,       // EXISTS; a fill that was overtaken.
  not_numeric,    // Arithmetic on something else.
  too_large,      // Command::failed, or an append that outgrew the limit.
  out_of_memory,  //
  // No answer yet. These never reach the wire.
  parked,    // See Cache::resume.
  deferred,  // Nothing was done, for want of room: see Cache::execute.
};

// What a Command came to. The four answers to a leased read are:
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

  Value value;  // Of a read, or the new number of an arithmetic command, in decimal.
  std::uint32_t flags = 0;
  std::uint64_t cas = 0;     // After the command.
  std::int64_t ttl_s = -1;   // Remaining after the command; -1 for no expiry.
  std::uint32_t idle_s = 0;  // l: since the previous access.
  std::uint64_t number = 0;  // The new number of an arithmetic command; `ms s`: the stored size.
  std::optional<std::uint64_t> floor;  // Of a granted lease.
  Instant resume_at;                   // When parked or deferred.

  [[nodiscard]] bool answered() const { return status < Status::parked; }
};

// One item in a listing of the cache.
struct ListedItem {
  std::string key;
  std::int64_t expires_unix = -1;
  std::int64_t accessed_unix = 0;
  std::uint64_t cas = 0;
  std::uint32_t flags = 0;
  std::size_t value_bytes = 0;
  std::size_t total_bytes = 0;
  bool fetched = false;
};

}  // namespace leasehold
