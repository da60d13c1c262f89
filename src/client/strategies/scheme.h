#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/connections/server.h"
#include "leasehold/values.h"

namespace leasehold::client {

using Keys = std::span<const std::string_view>;

struct Fill {
  const Lease& lease;
  const Loaded& loaded;
  Seconds ttl;
};

// Flags of what the strategies store besides values. They follow kMissingRowFlags.
inline constexpr std::uint32_t kTokenFlags = kMissingRowFlags + 1;
inline constexpr std::uint32_t kVersionedFlags = kMissingRowFlags + 2;
inline constexpr std::uint32_t kVersionedMissingFlags = kMissingRowFlags + 3;
inline constexpr std::uint32_t kTombstoneFlags = kMissingRowFlags + 4;

// Implements a Strategy as the four lease calls. Where it has no leases, every miss gets a Lease
// that promises nothing. Stateless. Each call takes keys of one server, and answers in their order.
class Scheme {
 public:
  virtual ~Scheme() = default;

  // Whether a lease keeps other readers waiting.
  [[nodiscard]] virtual bool is_exclusive() const { return false; }
  // How many bytes it may append to a key.
  [[nodiscard]] virtual std::size_t suffix_bytes() const { return 0; }

  // Never waits.
  [[nodiscard]] virtual std::vector<Lookup> look_up(Server& server, Keys keys,
                                                    const ReadOptions& options) const = 0;
  // Waits on the server. Empty if that cannot be done now, in which case the caller polls.
  [[nodiscard]] virtual std::optional<Lookup> park(Server& /*server*/, std::string_view /*key*/,
                                                   const ReadOptions& /*options*/,
                                                   Milliseconds /*max_wait*/) const {
    return std::nullopt;
  }
  // Whether each was stored.
  virtual std::vector<bool> fill(Server& server, std::span<const Fill> fills) const = 0;
  virtual void release(Server& /*server*/, const Lease& /*lease*/) const {}
  // Only Strategy::leases is given prefixes.
  virtual void invalidate(Server& server, std::span<const Outdated> keys) const;

  // Plain access. The verb is get or peek.
  [[nodiscard]] virtual std::optional<Entry> read(Server& server, std::string_view key,
                                                  Verb verb) const;
  virtual void write(Server& server, std::string_view key, const Cell& cell, Seconds ttl) const;
};

[[nodiscard]] std::unique_ptr<Scheme> make_leases();
[[nodiscard]] std::unique_ptr<Scheme> make_meta_leases();
[[nodiscard]] std::unique_ptr<Scheme> make_redis_token();
[[nodiscard]] std::unique_ptr<Scheme> make_lock_key();
[[nodiscard]] std::unique_ptr<Scheme> make_version_check();
[[nodiscard]] std::unique_ptr<Scheme> make_versioned_keys();
[[nodiscard]] std::unique_ptr<Scheme> make_plain();

// What the schemes share.

[[nodiscard]] Cell to_cell(const Loaded& loaded);
[[nodiscard]] std::optional<std::string> to_value(Cell cell);
[[nodiscard]] Entry to_entry(Cell cell, std::string_view cas);
[[nodiscard]] Lookup found(Cell cell);
[[nodiscard]] Lookup granted(std::string_view key, std::string token = {}, std::uint64_t floor = 0);

// The same verb for each key, with a suffix.
std::vector<Outcome> run_each(Server& server, Verb verb, Keys keys, std::string_view suffix = {});
void remove_each(Server& server, std::span<const Outdated> keys, std::string_view suffix = {});
[[nodiscard]] std::vector<bool> which_done(std::span<const Outcome> outcomes);

// For servers that have no policy of their own.
[[nodiscard]] Seconds lifetime_of_lease(const ReadOptions& options);
[[nodiscard]] Seconds jittered_ttl(const Loaded& loaded, const ReadOptions& options);

}  // namespace leasehold::client
