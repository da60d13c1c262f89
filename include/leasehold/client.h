#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "leasehold/error.h"
#include "leasehold/options.h"
#include "leasehold/values.h"

namespace leasehold::client {

// The limit for a client whose servers are all redis://, where a key may hold any bytes.
inline constexpr std::size_t kLongestKeyBytes = 4096;

// Whether `key` can be cached on every kind of server: 1 to 250 bytes, or to 186 if it has spaces
// or control bytes, which travel to memcached as base64. Client::accepts_key speaks for one client.
[[nodiscard]] bool is_valid_key(std::string_view key);

// The beginning of a key that is too long to be sent, such that it can be invalidated as a prefix.
[[nodiscard]] std::string_view covering_prefix(std::string_view key);

// A look-aside cache in front of a source of truth.
//
//   Client cache;
//   Result name = cache.get("user:7", [&] { return database.name_of(7); });
//   ...
//   database.rename(7, "Ana");  // Commit first.
//   cache.invalidate("user:7");
//
// Thread-safe. Connects on first use, starts no threads, and runs loaders on the caller's thread.
// A forked child may go on using it, and opens connections of its own.
class Client {
 public:
  explicit Client(Options options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // Reading through. These survive an unavailable cache by falling back to the source. They throw
  // what the loader throws, Overloaded and Rejected. A loader must begin its own database
  // snapshot, and may read other keys.

  [[nodiscard]] Result get(std::string_view key, const Loader& loader,
                           const ReadOptions& options = {});

  // One result for each key, in order. The loader may be called more than once, for other keys.
  [[nodiscard]] std::vector<Result> get_many(std::span<const std::string> keys,
                                             const BatchLoader& loader,
                                             const ReadOptions& options = {});

  // Invalidating. Call after the commit is visible. These return once every server concerned has
  // acknowledged; otherwise they retry, serve the servers that are up, and throw Unavailable.
  // What a server missed is kept, and replayed before this client next reads or sets there.

  void invalidate(std::string_view key, const Invalidation& how = {});
  void invalidate_many(std::span<const std::string> keys, const Invalidation& how = {});

  // On every server. The prefix is spelled like a key. Needs Strategy::leases.
  void invalidate_prefix(std::string_view prefix, const Invalidation& how = {});

  // One entry for each server that has missed something. Sends nothing.
  [[nodiscard]] std::vector<Undelivered> undelivered() const;

  // Says that a server which missed more than Options::max_undelivered holds no old value now.
  void recovered(std::string_view server);

  // Raw leases, under any strategy. From here on, every call throws Unavailable and Rejected.

  // Waits up to `options.wait` for an answer other than Answer::wait. Fill or release any lease.
  [[nodiscard]] Lookup look_up(std::string_view key, const ReadOptions& options = {});

  // Whether the value was stored.
  bool fill(const Lease& lease, const Loaded& loaded, const ReadOptions& options = {});
  void release(const Lease& lease);

  // Plain access and inspection, for tools.

  // Stores without a lease, so nothing protects it from being a stale set. If it throws an
  // Error, an invalidation of the key is kept.
  void set(std::string_view key, std::string_view value, Seconds ttl = {});

  // An ordinary read, which takes no lease.
  [[nodiscard]] std::optional<Entry> find(std::string_view key);

  // As find, but leaves recency alone. Over redis:// only Strategy::leases promises that.
  [[nodiscard]] std::optional<Entry> peek(std::string_view key);

  // From each server: `stats [group]` on either of Leasehold's ports, or Redis's `INFO [group]`.
  [[nodiscard]] std::vector<ServerStats> stats(std::string_view group = {});

  // Streams the keys under `prefix` from every server. `visit` may use this client, and should be
  // quick: the server may be kept waiting. A key may come more than once.
  void list_keys(std::string_view prefix, const std::function<void(const KeyInfo&)>& visit);

  // Up to `count` random keys under `prefix` from each server. Needs leasehold-server.
  [[nodiscard]] std::vector<KeyInfo> sample_keys(std::size_t count, std::string_view prefix = {});

  // Asks every server whether it is there, and returns a number that has grown if, since the
  // previous call, any has restarted or another has answered at its address. From the first call
  // on, each new connection asks the server who it is. Throws Proxied for a proxy.
  [[nodiscard]] std::uint64_t restarts();

  // Whether the key suits this client's servers and strategy. Every call that takes a key throws
  // std::invalid_argument for one that does not. Sends nothing.
  [[nodiscard]] bool accepts_key(std::string_view key) const;

  // The entry of Options::servers that holds `key`. Sends nothing.
  [[nodiscard]] const std::string& server_for(std::string_view key) const;

  [[nodiscard]] const std::vector<std::string>& servers() const;

  // A new client for each of servers(), in order, which sends every key there.
  [[nodiscard]] std::vector<Client> each_server() const;

 private:
  struct Parts;
  struct Discard {
    void operator()(Parts* parts) const;
  };
  using Owned = std::unique_ptr<Parts, Discard>;

  [[nodiscard]] Parts& parts() const;  // This process's own.

  Owned parts_;
};

}  // namespace leasehold::client
