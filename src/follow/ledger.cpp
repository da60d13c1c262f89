#include "follow/ledger.h"

#include <xxhash.h>

namespace leasehold::follow {

Ledger::Ledger(const Settings& settings, Primary& primary, const std::string& history)
    : settings_(settings), primary_(primary), surroundings_(history) {
  const std::vector<std::string>& servers = settings.cache.servers;
  for (const std::string& server : std::set(servers.begin(), servers.end())) {
    surroundings_ += " " + server;
  }
  receipts_.resize(settings.rules.size());
}

std::set<std::string> Ledger::review(const Catalogue& catalogue, const Publication& publication) {
  std::set<std::string> prefixes;
  for (std::size_t rule = 0; rule < receipts_.size(); ++rule) {
    const source::KeyTemplate& key = settings_.rules[rule].key;
    const std::string facts = surroundings_ + "\n" + key.text() + "\n" + catalogue.shapes[rule];
    const std::string receipt = std::to_string(XXH3_64bits(facts.data(), facts.size()));
    if (receipt == receipts_[rule]) continue;
    receipts_[rule] = receipt;
    if (publication.receipts.contains(receipt)) continue;
    if (!gap_) gap_ = Gap{};
    gap_->prefixes.add_prefix(rule);
    prefixes.insert(key.prefix());
  }
  // A rule that is no longer followed loses its receipt before its changes are passed over.
  if (earned() != publication.receipts) primary_.keep_receipts(earned());
  if (!prefixes.empty()) {
    gap_->horizon = primary_.new_xid();
    gap_->stage = Stage::found;
  }
  return prefixes;
}

void Ledger::advance(const Snapshot& snapshot, Outbox& outbox, Lsn position) {
  if (!gap_) return;
  if (gap_->stage != Stage::awaiting_servers) {
    const bool all_ended = snapshot.sees_all_before(gap_->horizon);
    if (all_ended || gap_->stage == Stage::found) {
      outbox.post(gap_->prefixes, position, primary_.end_of_log());
      outbox.deliver();
    }
    gap_->stage = all_ended ? Stage::awaiting_servers : Stage::awaiting_transactions;
  }
  if (gap_->stage == Stage::awaiting_servers && !outbox.resume()) {
    gap_.reset();
    primary_.keep_receipts(earned());
  }
}

std::set<std::string> Ledger::earned() const {
  std::set<std::string> receipts;
  for (std::size_t rule = 0; rule < receipts_.size(); ++rule) {
    if (!gap_ || !gap_->prefixes.prefixes().contains(rule)) receipts.insert(receipts_[rule]);
  }
  return receipts;
}

}  // namespace leasehold::follow
