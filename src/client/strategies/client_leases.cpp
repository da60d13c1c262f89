// The strategies whose leases the client makes out of set-if-absent.

#include <utility>

#include "client/connections/random.h"
#include "client/strategies/scheme.h"

namespace leasehold::client {
namespace {

Step claim(std::string key, const ReadOptions& options) {
  return {Verb::add, std::move(key), {random_text(), kTokenFlags}, lifetime_of_lease(options)};
}

// A miss puts a random token in the key itself, and the fill replaces only that token. An
// invalidation deletes it, and so refuses the fill.
class RedisToken final : public Scheme {
 public:
  bool is_exclusive() const override { return true; }

  std::vector<Lookup> look_up(Server& server, Keys keys,
                              const ReadOptions& options) const override {
    std::vector<Outcome> reads = run_each(server, Verb::get, keys);
    std::vector<Lookup> answers(keys.size());
    std::vector<std::size_t> missed;
    std::vector<Step> claims;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!reads[i].done) {
        missed.push_back(i);
        claims.push_back(claim(std::string{keys[i]}, options));
      } else if (reads[i].cell.flags != kTokenFlags) {
        answers[i] = found(std::move(reads[i].cell));
      }
    }
    const std::vector<Outcome> claimed = server.run(claims);
    for (std::size_t n = 0; n < missed.size(); ++n) {
      if (claimed[n].done) answers[missed[n]] = granted(keys[missed[n]], claimed[n].stamp);
    }
    return answers;
  }

  std::vector<bool> fill(Server& server, std::span<const Fill> fills) const override {
    std::vector<Step> steps;
    for (const auto& [lease, loaded, ttl] : fills) {
      steps.push_back({Verb::swap, lease.key, to_cell(loaded), ttl, lease.token});
    }
    return which_done(server.run(steps));
  }

  void release(Server& server, const Lease& lease) const override {
    const Step step{.verb = Verb::remove_if, .key = lease.key, .stamp = lease.token};
    server.run({&step, 1});
  }
};

// A miss takes a second key as a lock. That stops the herd, but the lock knows nothing of
// invalidations, so its holder can still store an old value.
class LockKey final : public Scheme {
 public:
  bool is_exclusive() const override { return true; }
  std::size_t suffix_bytes() const override { return kSuffix.size(); }

  std::vector<Lookup> look_up(Server& server, Keys keys,
                              const ReadOptions& options) const override {
    std::vector<Outcome> reads = run_each(server, Verb::get, keys);
    std::vector<Step> steps;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (reads[i].done) continue;
      steps.push_back(claim(lock_of(keys[i]), options));
      // The previous holder may have filled and unlocked since the miss.
      steps.push_back({Verb::get, std::string{keys[i]}});
    }
    std::vector<Outcome> outcomes = server.run(steps);

    std::vector<Lookup> answers(keys.size());
    std::vector<Step> unlocks;
    for (std::size_t i = 0, next = 0; i < keys.size(); ++i) {
      if (!reads[i].done) {
        const Outcome& lock = outcomes[next++];
        reads[i] = std::move(outcomes[next++]);
        if (lock.done && reads[i].done) unlocks.push_back(unlock(keys[i], lock.stamp));
        if (lock.done) answers[i] = granted(keys[i], lock.stamp);
      }
      if (reads[i].done) answers[i] = found(std::move(reads[i].cell));
    }
    server.run(unlocks);
    return answers;
  }

  std::vector<bool> fill(Server& server, std::span<const Fill> fills) const override {
    std::vector<Step> steps;
    for (const auto& [lease, loaded, ttl] : fills) {
      steps.push_back({Verb::set, lease.key, to_cell(loaded), ttl});
    }
    for (const Fill& fill : fills) steps.push_back(unlock(fill.lease.key, fill.lease.token));
    const std::vector<Outcome> outcomes = server.run(steps);
    return which_done(std::span{outcomes}.first(fills.size()));
  }

  void release(Server& server, const Lease& lease) const override {
    const Step step = unlock(lease.key, lease.token);
    server.run({&step, 1});
  }

 private:
  static constexpr std::string_view kSuffix = "#lock";

  static std::string lock_of(std::string_view key) { return std::string{key}.append(kSuffix); }
  static Step unlock(std::string_view key, const std::string& stamp) {
    return {.verb = Verb::remove_if, .key = lock_of(key), .stamp = stamp};
  }
};

}  // namespace

std::unique_ptr<Scheme> make_redis_token() { return std::make_unique<RedisToken>(); }
std::unique_ptr<Scheme> make_lock_key() { return std::make_unique<LockKey>(); }

}  // namespace leasehold::client
