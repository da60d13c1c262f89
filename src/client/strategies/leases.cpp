// Strategy::leases, in the dialect of each server's address.

#include "client/strategies/leases.h"

namespace leasehold::client {
namespace {

const Scheme& dialect_of(const Server& server) {
  return server.address().redis ? redis_leases() : memcached_leases();
}

class Leases final : public Scheme {
 public:
  bool is_exclusive() const override { return true; }

  std::vector<Lookup> look_up(Server& server, Keys keys,
                              const ReadOptions& options) const override {
    return dialect_of(server).look_up(server, keys, options);
  }

  std::optional<Lookup> park(Server& server, std::string_view key, const ReadOptions& options,
                             Milliseconds max_wait) const override {
    const Slots::Held slot = server.try_parking();
    if (!slot) return std::nullopt;
    return dialect_of(server).park(server, key, options, max_wait);
  }

  std::vector<bool> fill(Server& server, std::span<const Fill> fills) const override {
    return dialect_of(server).fill(server, fills);
  }

  void release(Server& server, const Lease& lease) const override {
    dialect_of(server).release(server, lease);
  }

  void invalidate(Server& server, std::span<const Outdated> outdated) const override {
    dialect_of(server).invalidate(server, outdated);
  }

  std::optional<Entry> read(Server& server, std::string_view key, Verb verb) const override {
    return dialect_of(server).read(server, key, verb);
  }
};

}  // namespace

std::unique_ptr<Scheme> make_leases() { return std::make_unique<Leases>(); }

}  // namespace leasehold::client
