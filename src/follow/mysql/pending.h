#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <set>
#include <vector>

#include "follow/mysql/transaction.h"

namespace leasehold::follow::mysql {

// Transactions that are streamed and perhaps not yet visible, in the log's order. Invalidating
// them now would let a reader take a valid lease, read the old row and cache it for good.
// Performs no I/O.
class Pending {
 public:
  using Test = std::function<bool(const Transaction&)>;

  struct Released {
    Outdated outdated;
    std::set<TableName> ddl_targets;
    bool may_change_schema = false;
  };

  void add(Transaction transaction);

  // Removes those that are visible, and adds them to `released`.
  void release(const Test& is_visible, Released& released);

  // Likewise, but release() will yield their keys again. Until then they count only in
  // has_repeats().
  void release_early(const Test& seems_visible, Released& released);

  [[nodiscard]] bool empty() const { return waiting_.empty(); }
  [[nodiscard]] std::size_t size() const { return waiting_.size(); }
  [[nodiscard]] const Transaction& oldest() const { return waiting_.front(); }
  [[nodiscard]] bool has_repeats() const { return !repeats_.empty(); }
  [[nodiscard]] bool has_xa_commit() const;

  // The transactions and their keys.
  [[nodiscard]] std::size_t weight() const { return weight_; }

  // What follows a change of schema must be read with the catalogue as that left it.
  [[nodiscard]] bool awaits_schema() const { return !empty() && waiting_.back().may_change_schema; }

 private:
  [[nodiscard]] std::vector<Transaction> take(const Test& is_chosen);

  std::deque<Transaction> waiting_;
  std::size_t weight_ = 0;
  std::deque<Transaction> repeats_;  // Of the last two groups of commits, at most.
};

}  // namespace leasehold::follow::mysql
