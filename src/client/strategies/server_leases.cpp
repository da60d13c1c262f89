// The leases that a server grants through memcached's meta commands.

#include <algorithm>
#include <utility>

#include "client/connections/meta.h"
#include "client/strategies/leases.h"

namespace leasehold::client {
namespace {

std::vector<MetaReply> send_meta(Server& server, std::span<const MetaRequest> requests,
                                 Milliseconds grace = {}) {
  std::vector<MetaReply> replies;
  server.use([&](Connection& connection) { replies = exchange_meta(connection, requests, grace); });
  return replies;
}

MetaReply send_one(Server& server, const MetaRequest& request, Milliseconds grace = {}) {
  return std::move(send_meta(server, {&request, 1}, grace).front());
}

MetaRequest invalidation_of(const Outdated& outdated) {
  const auto& [key, how, is_prefix] = outdated;
  MetaRequest request{"md", key};
  if (how.version) request.flag('V', *how.version);
  if (how.embargo > Milliseconds{0}) request.flag('d', how.embargo.count());
  if (is_prefix) request.flags("g");
  return request;
}

// Throws if a lease has no token that could fill it, having removed the placeholders just made:
// classic readers would take them for empty values.
void require_tokens(Server& server, Keys keys, std::span<const MetaReply> replies) {
  bool unfillable = false;
  std::vector<MetaRequest> removals;
  for (std::size_t i = 0; i < replies.size(); ++i) {
    const MetaReply& reply = replies[i];
    if (reply.cas != kNoCas || reply.is_value()) continue;
    unfillable = true;
    if (reply.won) removals.emplace_back("md", keys[i]);
  }
  if (!unfillable) return;
  send_meta(server, removals);
  throw_without_cas(server.address());
}

// What the two dialects share: a lease comes with `mg`, and `ms C` fills it.
class MetaDialect : public Scheme {
 public:
  bool is_exclusive() const final { return true; }

  std::vector<Lookup> look_up(Server& server, Keys keys, const ReadOptions& options) const final {
    std::vector<MetaRequest> requests;
    requests.reserve(keys.size());
    for (const std::string_view key : keys) requests.push_back(lookup_request(key, options, {}));
    std::vector<MetaReply> replies = send_meta(server, requests);
    require_tokens(server, keys, replies);
    std::vector<Lookup> answers;
    answers.reserve(replies.size());
    for (MetaReply& reply : replies) {
      answers.push_back(answer(keys[answers.size()], std::move(reply)));
    }
    return answers;
  }

  std::vector<bool> fill(Server& server, std::span<const Fill> fills) const final {
    std::vector<Cell> cells;
    cells.reserve(fills.size());  // The requests point into it.
    std::vector<MetaRequest> requests;
    for (const Fill& fill : fills) {
      requests.emplace_back(fill.lease.key, cells.emplace_back(to_cell(fill.loaded)), fill.ttl);
      add_lease_flags(requests.back(), fill);
    }
    std::vector<bool> stored;
    for (const MetaReply& reply : send_meta(server, requests)) stored.push_back(reply.success);
    return stored;
  }

 protected:
  [[nodiscard]] virtual MetaRequest lookup_request(std::string_view key, const ReadOptions& options,
                                                   Milliseconds max_wait) const = 0;
  [[nodiscard]] virtual Lookup answer(std::string_view key, MetaReply reply) const = 0;
  virtual void add_lease_flags(MetaRequest& request, const Fill& fill) const = 0;

  static MetaRequest leased_get(std::string_view key, const ReadOptions& options) {
    MetaRequest request{"mg", key};
    request.flags("v f");
    if (options.refresh_within > Seconds{0}) request.flag('R', to_exptime(options.refresh_within));
    return request;
  }
};

class MemcachedLeases final : public MetaDialect {
 public:
  std::optional<Lookup> park(Server& server, std::string_view key, const ReadOptions& options,
                             Milliseconds max_wait) const override {
    return answer(key, send_one(server, lookup_request(key, options, max_wait), max_wait));
  }

  void release(Server& server, const Lease& lease) const override {
    send_one(server, MetaRequest{"md", lease.key}.compare(lease.token).flags("r"));
  }

  void invalidate(Server& server, std::span<const Outdated> outdated) const override {
    std::vector<MetaRequest> requests;
    requests.reserve(outdated.size());
    for (const Outdated& each : outdated) requests.push_back(invalidation_of(each));
    const std::vector<MetaReply> replies = send_meta(server, requests);
    for (std::size_t i = 0; i < outdated.size(); ++i) {
      if (outdated[i].is_prefix && !replies[i].success) {
        throw Rejected{server.address().text + ": the prefix was not invalidated"};
      }
    }
  }

  std::optional<Entry> read(Server& server, std::string_view key, Verb verb) const override {
    if (verb != Verb::peek) return Scheme::read(server, key, verb);
    MetaReply reply = send_one(server, MetaRequest{"mg", key}.flags("v f c p"));
    if (!reply.success) return std::nullopt;
    return to_entry(std::move(reply.cell), reply.cas);
  }

 private:
  MetaRequest lookup_request(std::string_view key, const ReadOptions& options,
                             Milliseconds max_wait) const override {
    MetaRequest request = leased_get(key, options);
    request.flag('w', max_wait.count());
    if (options.lease_lifetime > Seconds{0}) {
      request.flag('N', std::min<Seconds>(options.lease_lifetime, std::chrono::days{1}).count());
    }
    if (options.accept_stale > Milliseconds{0}) {
      request.flag('a', std::min(options.accept_stale, kLongestWait).count());
    }
    return request;
  }

  Lookup answer(std::string_view key, MetaReply reply) const override {
    Lookup lookup = reply.won ? granted(key, std::move(reply.cas), reply.floor) : Lookup{};
    if (reply.success) {
      lookup.answer = reply.stale ? Answer::stale : Answer::hit;
      lookup.value = to_value(std::move(reply.cell));
    }
    return lookup;
  }

  void add_lease_flags(MetaRequest& request, const Fill& fill) const override {
    request.compare(fill.lease.token);
    if (fill.loaded.version) request.flag('V', *fill.loaded.version);
  }
};

// Invalidates by deleting. `md I` would keep a stale copy, but of unknown age, and memcached serves
// it unmarked to classic readers.
class MetaLeases final : public MetaDialect {
 public:
  // Deleting is the only way to give a lease back, and an early refresh must keep its value.
  void release(Server& server, const Lease& lease) const override {
    if (lease.token.starts_with(kRefreshMark)) return;
    send_one(server, MetaRequest{"md", lease.key}.compare(lease.token));
  }

 private:
  static constexpr char kRefreshMark = 'R';

  MetaRequest lookup_request(std::string_view key, const ReadOptions& options,
                             Milliseconds /*max_wait*/) const override {
    return leased_get(key, options).flags("c").flag('N', to_exptime(lifetime_of_lease(options)));
  }

  Lookup answer(std::string_view key, MetaReply reply) const override {
    if (!reply.is_value()) return reply.won ? granted(key, std::move(reply.cas)) : Lookup{};
    Lookup lookup = found(std::move(reply.cell));
    if (reply.won) lookup.lease = granted(key, kRefreshMark + reply.cas).lease;
    return lookup;
  }

  void add_lease_flags(MetaRequest& request, const Fill& fill) const override {
    const std::string_view token = fill.lease.token;
    request.compare(token.substr(token.starts_with(kRefreshMark) ? 1 : 0));
  }
};

}  // namespace

const Scheme& memcached_leases() {
  static const MemcachedLeases scheme;
  return scheme;
}

std::unique_ptr<Scheme> make_meta_leases() { return std::make_unique<MetaLeases>(); }

}  // namespace leasehold::client
