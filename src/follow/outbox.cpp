#include "follow/outbox.h"

#include <algorithm>
#include <utility>

namespace leasehold::follow {
namespace {

// The queues retry and keep invalidations, so the clients need not.
client::Options for_deliverers(client::Options options) {
  options.invalidation_attempts = 1;
  options.max_undelivered = 0;
  options.max_connection_age = std::chrono::seconds{5};
  return options;
}

}  // namespace

Outbox::Outbox(const Settings& settings, const Log& log)
    : settings_(settings), fleet_(for_deliverers(settings.cache)) {
  for (client::Client& server : fleet_.each_server()) {
    deliverers_.emplace_back(settings, log, std::move(server));
  }
}

void Outbox::post(const Event& event, Steady::time_point now) {
  latest_ = event.position;
  std::vector<Outdated> shares =
      std::visit([this](const auto& what) { return divide(what); }, event.what);
  for (std::size_t server = 0; server < shares.size(); ++server) {
    deliverers_[server].post({std::move(shares[server]), event.position, now, event.version});
  }
}

std::vector<Outdated> Outbox::divide(const Changes& changes) const {
  if (settings_.placement == Placement::all) return {deliverers_.size(), changes.outdated};

  std::vector<Outdated> shares(deliverers_.size());
  for (Outdated& share : shares) share.add_prefixes(changes.outdated.prefixes());
  const std::vector<std::string>& servers = fleet_.servers();
  for (const auto& [rule, keys] : changes.outdated.keys()) {
    for (const std::string& key : keys) {
      if (fleet_.accepts_key(key)) {
        const auto home = std::ranges::find(servers, fleet_.server_for(key));
        shares[home - servers.begin()].add_key(rule, key);
      } else {
        for (Outdated& share : shares) share.add_key(rule, key);  // It may go as a prefix.
      }
    }
  }
  return shares;
}

std::vector<Outdated> Outbox::divide(const Gap& gap) const {
  std::vector<Outdated> shares(deliverers_.size());
  for (const auto& [server, rule] : gap.debts) shares[server].add_prefix(rule);
  return shares;
}

bool Outbox::has_room() const {
  bool any_answers = false;
  for (const Deliverer& deliverer : deliverers_) {
    const std::optional<bool> room = deliverer.has_room();
    if (room.value_or(false)) return true;
    any_answers = any_answers || room.has_value();
  }
  return !any_answers;
}

DeliveryState Outbox::review_delivery(Steady::time_point now, std::uint64_t held_bytes) {
  // Draining a backlog holds much of the log, although no server is at fault.
  constexpr Duration kBriefly = std::chrono::seconds{1};
  const bool too_much = held_bytes > settings_.max_hold_bytes;
  const Duration patience = too_much ? std::min(kBriefly, settings_.max_hold) : settings_.max_hold;
  DeliveryState delivery;
  for (std::size_t server = 0; server < deliverers_.size(); ++server) {
    deliverers_[server].report_delivery(delivery, server, latest_, now - patience);
  }
  return delivery;
}

std::vector<ServerStatus> Outbox::status(Steady::time_point now) const {
  std::vector<ServerStatus> servers;
  servers.reserve(deliverers_.size());
  for (const Deliverer& deliverer : deliverers_) servers.push_back(deliverer.status(now));
  return servers;
}

}  // namespace leasehold::follow
