#include "drill/caches.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "base/parse.h"
#include "leasehold/client.h"

namespace leasehold::drill {
namespace {

// For the writers, the filler that is killed, the source and the standard streams.
constexpr int kSpareConnections = 128;

constexpr std::string_view kRedisScheme = "redis://";

bool has_redis_scheme(std::string_view address) {
  return equal_ignoring_case(address.substr(0, kRedisScheme.size()), kRedisScheme);
}

void allow_open_files(rlim_t needed) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, needed);
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) {
    throw std::runtime_error(fmt::format(
        "the drill needs {} open files and may have {}: lower --readers", needed, limit.rlim_max));
  }
}

}  // namespace

Caches::Caches(const Settings& settings, std::string prefix, const Interruption& interruption,
               std::ostream& warnings)
    : settings_(settings), prefix_(std::move(prefix)), warnings_(warnings), cache_(settings.cache) {
  allow_open_files(std::max<rlim_t>(cache_.servers.size(), 1) *
                   (settings.workload.readers + kSpareConnections));
  prepare_cache(interruption);
  if (settings.wants(client::Strategy::redis_token)) prepare_redis(interruption);
}

Caches::~Caches() {
  const auto attempt = [this](void (Caches::*clear)() const) {
    try {
      (this->*clear)();
    } catch (const client::Error& error) {
      warnings_ << "leasehold: keys under " << prefix_ << " are left behind: " << error.what()
                << '\n';
    }
  };
  if (!own_cache_) attempt(&Caches::clear_cache);
  if (!settings_.redis.empty() && settings_.wants(client::Strategy::redis_token)) {
    attempt(&Caches::clear_redis);
  }
}

void Caches::prepare_cache(const Interruption& interruption) {
  if (cache_.servers.empty()) {
    if (cache_.tls) throw std::invalid_argument("the TLS options need --server");
    const std::filesystem::path folder =
        std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const int connections = settings_.workload.readers + kSpareConnections;
    own_cache_.emplace(std::vector<std::string>{folder / "leasehold-server", "-l", "127.0.0.1",
                                                "-c", std::to_string(connections), "-p"},
                       interruption);
    cache_ = {.servers = {own_cache_->address()}, .timeout = cache_.timeout};
    description_ = "its own leasehold-server";
  } else {
    description_ = fmt::format("{}", fmt::join(cache_.servers, ", "));
  }
  for (const std::string& server : cache_.servers) {
    if (has_redis_scheme(server)) without_meta_ = server + " does not speak memcached's protocol";
  }
  cache_.strategy = client::Strategy::plain;
  for (const client::ServerStats& stats : client::Client{cache_}.stats()) {
    if (!is_leasehold(stats)) without_leases_ = stats.server + " is not a leasehold-server";
  }
}

void Caches::prepare_redis(const Interruption& interruption) {
  std::string address = settings_.redis;
  if (address.empty()) {
    try {
      // The file is never written; naming it keeps a dump.rdb in this folder from being loaded.
      own_redis_.emplace(std::vector<std::string>{"redis-server", "--bind", "127.0.0.1", "--save",
                                                  "", "--dbfilename", prefix_ + "none", "--port"},
                         interruption);
    } catch (const std::runtime_error& error) {
      interruption.check();
      without_redis_ = fmt::format("{} (install Redis, or give --redis HOST:PORT)", error.what());
      return;
    }
    address = own_redis_->address();
  }
  if (!has_redis_scheme(address)) address.insert(0, kRedisScheme);
  redis_ = {.servers = {address}, .strategy = client::Strategy::plain, .timeout = cache_.timeout};
  std::ignore = client::Client{redis_}.stats();
}

void Caches::clear_cache() const {
  client::Options options = cache_;
  if (!without_leases_) {
    options.strategy = client::Strategy::leases;
    client::Client{options}.invalidate_prefix(prefix_);
    return;
  }
  client::Client cache{options};
  std::vector<std::string> keys;
  cache.list_keys(prefix_, [&](const client::KeyInfo& info) { keys.push_back(info.key); });
  cache.invalidate_many(keys);
}

void Caches::clear_redis() const {
  const CacheTarget used = target(client::Strategy::redis_token, kHerdExperiment);
  client::Client redis{redis_};
  for (int row = 0; row < settings_.workload.keys; ++row) redis.invalidate(used.key(row));
}

std::optional<std::string> Caches::obstacle(client::Strategy strategy) const {
  if (strategy == client::Strategy::leases) return without_leases_;
  if (strategy == client::Strategy::meta_leases) return without_meta_;
  if (strategy == client::Strategy::redis_token) return without_redis_;
  return std::nullopt;
}

CacheTarget Caches::target(client::Strategy strategy, const std::string& experiment) const {
  CacheTarget target{strategy == client::Strategy::redis_token ? redis_ : cache_,
                     fmt::format("{}{}:{}:", prefix_, experiment, to_string(strategy))};
  target.options.strategy = strategy;
  return target;
}

}  // namespace leasehold::drill
