#include "follow/mysql/pending.h"

#include <algorithm>
#include <utility>

namespace leasehold::follow::mysql {
namespace {

void hand_over(Transaction transaction, Pending::Released& released) {
  released.outdated.merge(std::move(transaction.outdated));
  released.ddl_targets.merge(transaction.ddl_targets);
  released.may_change_schema = released.may_change_schema || transaction.may_change_schema;
}

}  // namespace

void Pending::add(Transaction transaction) {
  weight_ += 1 + transaction.outdated.weight();
  waiting_.push_back(std::move(transaction));
}

bool Pending::has_xa_commit() const {
  return std::ranges::any_of(waiting_, [](const auto& each) { return !each.xid.empty(); });
}

std::vector<Transaction> Pending::take(const Test& is_chosen) {
  std::vector<Transaction> chosen;
  weight_ = 0;
  for (Transaction& each : std::exchange(waiting_, {})) {
    if (is_chosen(each)) {
      chosen.push_back(std::move(each));
    } else {
      add(std::move(each));
    }
  }
  return chosen;
}

void Pending::release(const Test& is_visible, Released& released) {
  for (const Transaction& each : repeats_) {
    if (is_visible(each)) released.outdated.merge(each.outdated);
  }
  std::erase_if(repeats_, is_visible);

  const auto is_ready = [&](const Transaction& each) {
    return !each.has_commit || is_visible(each);
  };
  for (Transaction& each : take(is_ready)) hand_over(std::move(each), released);
}

void Pending::release_early(const Test& seems_visible, Released& released) {
  for (Transaction& each : take(seems_visible)) {
    repeats_.push_back({.end = each.end, .outdated = each.outdated});
    hand_over(std::move(each), released);
  }
}

}  // namespace leasehold::follow::mysql
