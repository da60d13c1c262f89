#include "settings.h"

#include <array>
#include <stdexcept>

namespace leasehold::client {
namespace {

struct StrategyFacts {
  std::string_view name;
  std::unique_ptr<Scheme> (*make)();
  bool on_memcached;
  bool on_redis;
};

const StrategyFacts& facts_of(Strategy strategy) {
  static constexpr std::array<StrategyFacts, 7> kInOrder{{
      {"leases", make_leases, true, true},
      {"meta_leases", make_meta_leases, true, false},
      {"redis_token", make_redis_token, false, true},
      {"lock_key", make_lock_key, true, true},
      {"version_check", make_version_check, true, true},
      {"versioned_keys", make_versioned_keys, true, true},
      {"plain", make_plain, true, true},
  }};
  return kInOrder.at(static_cast<std::size_t>(strategy));
}

void require(bool condition, const char* rule) {
  if (!condition) throw std::invalid_argument{rule};
}

}  // namespace

std::string_view to_string(Strategy strategy) { return facts_of(strategy).name; }

std::string_view to_string(Origin origin) {
  constexpr std::array kInOrder{"hit", "loaded", "waited", "stale", "fallback"};
  return kInOrder.at(static_cast<std::size_t>(origin));
}

std::unique_ptr<Scheme> make_scheme(Strategy strategy) { return facts_of(strategy).make(); }

void check(const Options& options) {
  require(options.timeout.count() > 0, "timeout must be above zero");
  require(options.retry_pause.count() >= 0, "retry_pause cannot be negative");
  require(options.invalidation_attempts > 0, "invalidation_attempts must be at least 1");
  require(options.max_connections > 0, "max_connections must be at least 1");
  require(options.max_connection_age.count() > 0, "max_connection_age must be above zero");
  require(options.user.empty() || !options.password.empty(), "a user needs a password");
  const StrategyFacts& facts = facts_of(options.strategy);
  for (const std::string& server : options.servers) {
    const bool redis = parse_address(server).redis;
    if (!(redis ? facts.on_redis : facts.on_memcached)) {
      throw std::invalid_argument{
          "strategy " + std::string{facts.name} + " cannot use '" + server +
          (redis ? "': it does not run over Redis's protocol" : "': it needs redis://")};
    }
    require(redis || options.password.empty() || !options.user.empty(), "a password needs a user");
  }
}

void check(const ReadOptions& options) {
  require(options.ttl.count() >= 0 && options.missing_ttl.count() >= 0, "a TTL cannot be negative");
  require(options.jitter >= 0 && options.jitter <= 1, "jitter must be from 0 to 1");
  require(options.wait.count() >= 0, "wait cannot be negative");
  require(options.lease_lifetime.count() >= 0, "lease_lifetime cannot be negative");
  require(options.accept_stale.count() >= 0, "accept_stale cannot be negative");
  require(options.stale_on_error.count() >= 0, "stale_on_error cannot be negative");
  require(options.refresh_within.count() >= 0, "refresh_within cannot be negative");
}

void check(const Invalidation& how, Strategy strategy) {
  require(how.embargo.count() >= 0, "an embargo cannot be negative");
  require(how.embargo.count() == 0 || strategy == Strategy::leases,
          "an embargo needs the strategy leases");
  require(how.version || strategy != Strategy::version_check,
          "version_check needs a version with each invalidation");
}

}  // namespace leasehold::client
