#include "client/connections/fleet.h"

#include <stdexcept>

namespace leasehold::client {
namespace {

std::vector<Address> parse_addresses(const Options& options) {
  if (options.servers.empty()) throw std::invalid_argument{"no cache server was given"};
  std::vector<Address> addresses;
  for (const std::string& text : options.servers) {
    Address address = parse_address(text);
    for (const Address& earlier : addresses) {
      if (earlier.host == address.host && earlier.port == address.port &&
          earlier.database == address.database) {
        throw std::invalid_argument{"server '" + text + "' is listed twice"};
      }
    }
    addresses.push_back(std::move(address));
  }
  return addresses;
}

}  // namespace

Fleet::Fleet(const Options& options) : Fleet{options, parse_addresses(options)} {}

Fleet::Fleet(const Options& options, const std::vector<Address>& addresses) : ring_{addresses} {
  if (options.tls) tls_.emplace(*options.tls);
  for (const Address& address : addresses) {
    servers_.emplace_back(address, options, tls_ ? &*tls_ : nullptr);
    if (!address.redis) key_rules_ = KeyRules::memcached;
  }
}

void Fleet::inherit_backlogs(Fleet& parent) {
  for (std::size_t index = 0; index < servers_.size(); ++index) {
    servers_[index].backlog().inherit(parent.servers_[index].backlog());
  }
}

}  // namespace leasehold::client
