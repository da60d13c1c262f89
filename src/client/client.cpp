#include "leasehold/client.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/key_spelling.h"
#include "client/connections/fleet.h"
#include "client/connections/keys.h"
#include "client/connections/sample.h"
#include "invalidator.h"
#include "reader.h"
#include "settings.h"

namespace leasehold::client {

struct Client::Parts {
  explicit Parts(Options given) : options{std::move(given)} { check(options); }

  void check_key(std::string_view key) const {
    client::check_key(key, fleet.key_rules(), scheme->suffix_bytes());
  }

  Server& home_of(std::string_view key) {
    check_key(key);
    return fleet.home_of(key);
  }

  // As home_of, once that server has had what it missed.
  Server& replay_at_home_of(std::string_view key) {
    Server& server = home_of(key);
    invalidator.replay(server);
    return server;
  }

  void check_listed_prefix(std::string_view prefix) const {
    if (!prefix.empty()) client::check_key(prefix, fleet.key_rules());
  }

  const Options options;
  const std::unique_ptr<Scheme> scheme = make_scheme(options.strategy);
  Fleet fleet{options};
  Invalidator invalidator{options, *scheme};
  Reader reader{options, *scheme, fleet};

  const pid_t process = getpid();
  std::once_flag inherited;
  Parts* successor = nullptr;  // Made by a forked child, and owned with the first.
};

// What a child inherits is never used or destroyed: its sockets are the parent's, and its locks may
// be held by threads that the child does not have.
Client::Parts& Client::parts() const {
  Parts* parts = parts_.get();
  for (const pid_t process = getpid(); parts->process != process; parts = parts->successor) {
    std::call_once(parts->inherited, [parts] {
      auto made = std::make_unique<Parts>(parts->options);
      made->fleet.inherit_backlogs(parts->fleet);
      parts->successor = made.release();
    });
  }
  return *parts;
}

void Client::Discard::operator()(Parts* parts) const {
  while (parts->successor != nullptr) parts = parts->successor;
  if (parts->process == getpid()) delete parts;
}

Client::Client(Options options) : parts_{new Parts{std::move(options)}} {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result Client::get(std::string_view key, const Loader& loader, const ReadOptions& options) {
  parts().check_key(key);
  check(options);
  return parts().reader.get(key, loader, options);
}

std::vector<Result> Client::get_many(std::span<const std::string> keys, const BatchLoader& loader,
                                     const ReadOptions& options) {
  for (const std::string& key : keys) parts().check_key(key);
  check(options);
  return parts().reader.get_many(keys, loader, options);
}

void Client::invalidate(std::string_view key, const Invalidation& how) {
  const std::string only{key};
  invalidate_many({&only, 1}, how);
}

void Client::invalidate_many(std::span<const std::string> keys, const Invalidation& how) {
  check(how, parts().options.strategy);
  ByServer<Outdated> groups;
  for (const std::string& key : keys) groups[&parts().home_of(key)].push_back({key, how});
  parts().invalidator.deliver(std::move(groups));
}

void Client::invalidate_prefix(std::string_view prefix, const Invalidation& how) {
  if (parts().options.strategy != Strategy::leases) {
    throw std::invalid_argument{"invalidating a prefix needs the strategy leases"};
  }
  parts().check_key(prefix);
  check(how, Strategy::leases);
  ByServer<Outdated> groups;
  for (Server& server : parts().fleet.servers()) groups[&server].push_back({prefix, how, true});
  parts().invalidator.deliver(std::move(groups));
}

std::vector<Undelivered> Client::undelivered() const {
  std::vector<Undelivered> all;
  for (Server& server : parts().fleet.servers()) {
    const Backlog& backlog = server.backlog();
    Undelivered missed{server.address().text, backlog.size(), backlog.has_overflowed()};
    if (missed.kept > 0 || missed.overflowed) all.push_back(std::move(missed));
  }
  return all;
}

void Client::recovered(std::string_view server) {
  for (Server& each : parts().fleet.servers()) {
    if (each.address().text == server) return each.backlog().forget_overflow();
  }
  throw std::invalid_argument{"'" + std::string{server} + "' is not one of this client's servers"};
}

Lookup Client::look_up(std::string_view key, const ReadOptions& options) {
  check(options);
  Server& server = parts().replay_at_home_of(key);
  const Scheme& scheme = *parts().scheme;
  const Instant deadline = deadline_in(options.wait);
  for (Poller poller;; poller.sleep(deadline)) {
    std::optional<Lookup> lookup = scheme.park(server, key, options, time_until(deadline));
    if (!lookup) lookup = std::move(scheme.look_up(server, {&key, 1}, options).front());
    if (lookup->answer != Answer::wait || now() >= deadline) return std::move(*lookup);
  }
}

bool Client::fill(const Lease& lease, const Loaded& loaded, const ReadOptions& options) {
  check(options);
  const Fill fill{lease, loaded, jittered_ttl(loaded, options)};
  return parts().scheme->fill(parts().home_of(lease.key), {&fill, 1}).front();
}

void Client::release(const Lease& lease) {
  parts().scheme->release(parts().home_of(lease.key), lease);
}

void Client::set(std::string_view key, std::string_view value, Seconds ttl) {
  check(ReadOptions{.ttl = ttl});
  try {
    parts().scheme->write(parts().replay_at_home_of(key), key, {std::string{value}}, ttl);
  } catch (const Error&) {
    const Outdated overwritten{key};
    parts().home_of(key).backlog().keep({&overwritten, 1}, now());
    throw;
  }
}

std::optional<Entry> Client::find(std::string_view key) {
  return parts().scheme->read(parts().replay_at_home_of(key), key, Verb::get);
}

std::optional<Entry> Client::peek(std::string_view key) {
  return parts().scheme->read(parts().replay_at_home_of(key), key, Verb::peek);
}

std::vector<ServerStats> Client::stats(std::string_view group) {
  if (needs_base64(group)) throw std::invalid_argument{"a group of statistics is one word"};
  std::vector<ServerStats> all;
  for (Server& server : parts().fleet.servers()) {
    server.use([&](Connection& connection) {
      all.push_back({server.address().text, server.protocol().stats(connection, group)});
    });
  }
  return all;
}

void Client::list_keys(std::string_view prefix, const std::function<void(const KeyInfo&)>& visit) {
  parts().check_listed_prefix(prefix);
  // Not on a pooled connection: `visit` may need the last one.
  for (Server& server : parts().fleet.servers()) {
    server.protocol().list_keys(*server.connect(), prefix, visit);
  }
}

std::vector<KeyInfo> Client::sample_keys(std::size_t count, std::string_view prefix) {
  parts().check_listed_prefix(prefix);
  std::vector<KeyInfo> keys;
  if (count == 0) return keys;
  for (Server& server : parts().fleet.servers()) {
    server.use([&](Connection& connection) {
      gather_sample(connection, server.protocol(), count, prefix,
                    [&](const KeyInfo& info) { keys.push_back(info); });
    });
  }
  return keys;
}

std::uint64_t Client::restarts() {
  std::uint64_t total = 0;
  for (Server& server : parts().fleet.servers()) total += server.restarts();
  return total;
}

bool Client::accepts_key(std::string_view key) const {
  return fits(key, parts().fleet.key_rules(), parts().scheme->suffix_bytes());
}

const std::string& Client::server_for(std::string_view key) const {
  return parts().fleet.home_of(key).address().text;
}

std::vector<Client> Client::each_server() const {
  std::vector<Client> clients;
  Options options = parts().options;
  for (const std::string& server : parts().options.servers) {
    options.servers = {server};
    clients.emplace_back(options);
  }
  return clients;
}

const std::vector<std::string>& Client::servers() const { return parts().options.servers; }

}  // namespace leasehold::client
