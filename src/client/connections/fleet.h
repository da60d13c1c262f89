#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "client/connections/hash_ring.h"
#include "client/connections/server.h"

namespace leasehold::client {

// Work divided by the server it goes to.
template <class Item>
using ByServer = std::map<Server*, std::vector<Item>>;

// The servers of a client, and which of them holds a key. Thread-safe.
class Fleet {
 public:
  // The options must outlive it. Throws std::invalid_argument for a bad address or TLS file.
  explicit Fleet(const Options& options);

  [[nodiscard]] Server& home_of(std::string_view key) { return servers_[ring_.index_of(key)]; }
  [[nodiscard]] std::deque<Server>& servers() { return servers_; }

  // For a forked child, from its parent's fleet of the same servers.
  void inherit_backlogs(Fleet& parent);

  // Those of its strictest server, so that no key is valid or not by where it falls.
  [[nodiscard]] KeyRules key_rules() const { return key_rules_; }

 private:
  Fleet(const Options& options, const std::vector<Address>& addresses);

  std::optional<TlsContext> tls_;
  HashRing ring_;
  std::deque<Server> servers_;
  KeyRules key_rules_ = KeyRules::redis;
};

}  // namespace leasehold::client
