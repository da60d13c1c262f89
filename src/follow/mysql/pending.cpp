#include "follow/mysql/pending.h"

#include <algorithm>
#include <utility>

#include "base/overloaded.h"

namespace leasehold::follow::mysql {
namespace {

bool includes(const Cursor& visible, const Transaction& transaction) {
  return !transaction.has_commit ||
         std::visit(Overloaded{
                        [&](const LogPosition& end) { return end.rank() >= transaction.end; },
                        [&](const GtidSet& executed) {
                          return !transaction.gtid || executed.contains(*transaction.gtid);
                        },
                    },
                    visible);
}

}  // namespace

void Pending::add(Transaction transaction) {
  weight_ += 1 + transaction.outdated.weight();
  transactions_.push_back(std::move(transaction));
}

bool Pending::has_xa_commit() const {
  return std::ranges::any_of(transactions_, [](const auto& each) { return !each.xid.empty(); });
}

Pending::Released Pending::release(const Cursor& visible,
                                   const std::function<bool(const std::string&)>& is_committing) {
  Released released;
  weight_ = 0;
  for (Transaction& each : std::exchange(transactions_, {})) {
    if (!includes(visible, each) || (!each.xid.empty() && is_committing(each.xid))) {
      add(std::move(each));
      continue;
    }
    released.outdated.merge(std::move(each.outdated));
    released.ddl_targets.merge(each.ddl_targets);
    released.may_change_schema = released.may_change_schema || each.may_change_schema;
  }
  return released;
}

}  // namespace leasehold::follow::mysql
