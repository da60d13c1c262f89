#include "follow/mysql/visibility.h"

#include <algorithm>

namespace leasehold::follow::mysql {
namespace {

constexpr std::chrono::milliseconds kRecheckEvery{100};

}  // namespace

void Visibility::await(Transaction transaction) {
  trail_.pending.add(std::move(transaction));
  pause_.reset();
}

bool Visibility::has_room() const {
  constexpr std::size_t kFewestKeys = 4096;
  return !trail_.pending.awaits_schema() &&
         trail_.pending.weight() <= std::max(max_keys_, kFewestKeys);
}

void Visibility::check() {
  watch_commits_before_start();
  release_visible();
}

// The stream will not bring these commits, so the gap is repeated as they end.
void Visibility::watch_commits_before_start() {
  if ((trail_.unfinished_xa.empty() && !trail_.replica_was_awaited) ||
      Steady::now() < next_recheck_) {
    return;
  }
  next_recheck_ = Steady::now() + kRecheckEvery;
  const std::set<std::string> still = primary_.unfinished_xa();
  const auto has_ended = [&](const std::string& xid) { return !still.contains(xid); };
  if (std::erase_if(trail_.unfinished_xa, has_ended) > 0) trail_.owes_gap = true;

  if (!trail_.replica_was_awaited) return;
  const std::uint64_t visible = std::get<LogPosition>(primary_.visible()).rank();
  if (trail_.translator.groups().proven_by(visible) > std::get<LogPosition>(trail_.start).rank() ||
      !primary_.commits_await_replica()) {
    trail_.replica_was_awaited = false;
    trail_.owes_gap = true;
  }
}

void Visibility::release_visible() {
  Pending& pending = trail_.pending;
  const Steady::time_point now = Steady::now();
  const bool is_due = pending.empty() ? pending.has_repeats() && now >= next_check_ + kRecheckEvery
                                      : now >= next_check_;
  if (!is_due) return;

  Pending::Released released =
      std::visit([this](const auto& visible) { return release(visible); }, primary_.visible());
  trail_.due.merge(std::move(released.outdated));
  for (const TableName& table : released.ddl_targets) trail_.tables.explain(table);
  if (released.may_change_schema) trail_.tables.mark_stale();

  next_check_ = now + pause_.next();
}

Pending::Released Visibility::release(const GtidSet& executed) {
  Pending::Released released;
  trail_.pending.release(
      [&](const Transaction& each) { return !each.gtid || executed.contains(*each.gtid); },
      released);
  return released;
}

Pending::Released Visibility::release(const LogPosition& visible) {
  const Translator& translator = trail_.translator;
  std::set<std::string> unfinished;
  if (trail_.pending.has_xa_commit()) unfinished = primary_.unfinished_xa();
  const auto ends_by = [&](std::uint64_t rank) {
    return [&, rank](const Transaction& each) {
      // An xid that is prepared again has finished its earlier commit.
      const bool is_committing = unfinished.contains(each.xid) && !translator.is_prepared(each.xid);
      return each.end <= rank && !is_committing;
    };
  };
  Pending::Released released;
  trail_.pending.release(ends_by(translator.groups().proven_by(visible.rank())), released);
  // Reading on would show whether a commit set the position. If none did, or reading cannot go on,
  // the proof may have to wait for a later commit, and the keys should not.
  if (visible.rank() <= translator.position().rank() || !has_room()) {
    trail_.pending.release_early(ends_by(visible.rank()), released);
  }
  return released;
}

}  // namespace leasehold::follow::mysql
