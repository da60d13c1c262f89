#pragma once

#include <cstdint>
#include <string_view>

#include "model/traffic.h"

namespace leasehold::advice {

// Only copies may be guarded: the guard drops writes and shortens lives.
enum class Role : std::uint8_t {
  unknown,  // Never loaded twice, as tokens are not.
  copy,     // Of a database.
  counter,
  lock,
  session,
  state,    // Any other value that is written in place, or computed from nothing.
  mailbox,  // Polled by one client until another writes it.
};

enum class Fills : std::uint8_t {
  traced,   // Each follows its own miss, on the same connection.
  pooled,   // They come from the same address only.
  foreign,  // Not even that.
};

// What some keys are used for.
struct KeyUse {
  Role role = Role::unknown;
  Fills fills = Fills::traced;
  std::string_view sign;         // Why it is no copy. Follows "they".
  bool may_hold_copies = false;  // Beside that, since some are loaded as copies are.

  // Whether the guard could lose what no database has.
  [[nodiscard]] bool is_fragile() const { return role != Role::copy && role != Role::unknown; }
};

// When in doubt, it is no copy. docs/advice.md has the rules.
[[nodiscard]] KeyUse use_of(std::string_view name, const Traffic& traffic);

// Of copies: whether a lock that is read before it is taken would look much the same.
[[nodiscard]] bool may_be_locks(const Traffic& traffic);

}  // namespace leasehold::advice
