#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>

#include "follow/mysql/transaction.h"

namespace leasehold::follow::mysql {

// Transactions that are streamed and perhaps not yet visible, in the log's order. Invalidating then
// would let a reader take a valid lease, read the old row and cache it for good. Performs no I/O.
class Pending {
 public:
  struct Released {
    Outdated outdated;
    std::set<TableName> ddl_targets;
    bool may_change_schema = false;
  };

  void add(Transaction transaction);

  // Removes those that `visible` includes, but for an XA COMMIT that `is_committing`.
  [[nodiscard]] Released release(const Cursor& visible,
                                 const std::function<bool(const std::string& xid)>& is_committing);

  [[nodiscard]] bool empty() const { return transactions_.empty(); }
  [[nodiscard]] std::size_t size() const { return transactions_.size(); }
  [[nodiscard]] const Transaction& oldest() const { return transactions_.front(); }
  [[nodiscard]] bool has_xa_commit() const;

  // The transactions and their keys.
  [[nodiscard]] std::size_t weight() const { return weight_; }

  // What follows a change of schema must be read with the catalogue as that left it.
  [[nodiscard]] bool awaits_schema() const {
    return !empty() && transactions_.back().may_change_schema;
  }

 private:
  std::deque<Transaction> transactions_;
  std::size_t weight_ = 0;
};

}  // namespace leasehold::follow::mysql
