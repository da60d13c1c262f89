#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "follow/mysql/commit_groups.h"
#include "follow/mysql/mapped_table.h"
#include "follow/mysql/statement.h"

namespace leasehold::follow::mysql {

// Turns the log's events into what each transaction outdates. Performs no I/O.
class Translator {
 public:
  // The rules must outlive this.
  Translator(std::span<const Rule> rules, std::size_t max_keys);

  // Rows whose table map came before this call count as unreadable.
  void cover(Coverage coverage);

  // Returns the transaction that `event` completes. Throws BrokenLog.
  [[nodiscard]] std::optional<Transaction> take(std::string_view event);

  // Makes ready for a new stream, which starts at position().
  void rewind();

  // Every transaction before it has been returned. Without a file until the stream names one.
  [[nodiscard]] const LogPosition& position() const { return open_ ? open_->start : reached_; }

  [[nodiscard]] const Coverage& coverage() const { return coverage_; }
  [[nodiscard]] const CommitGroups& groups() const { return groups_; }
  [[nodiscard]] bool is_in_transaction() const { return open_.has_value(); }
  [[nodiscard]] bool is_prepared(const std::string& xid) const { return prepared_.contains(xid); }

 private:
  void advance(std::uint32_t end);
  void apply(const Irrelevant&) {}
  void apply(const Unknown& unknown);
  void apply(const Rotate& rotate);
  void apply(const Heartbeat&);
  void apply(const Begin& begin);
  void apply(const Commit&);
  void apply(const Checkpoint& checkpoint);
  void apply(const XaPrepare& prepare);
  void apply(const Query& query);
  void apply(const TableMap& map);
  void apply(const RowsEvent& rows);
  void apply(const Payload& payload);

  void finish_xa(const Statement& statement);
  void apply_ddl(const Statement& statement);
  void outdate_everything(Unlogged cause, const std::string& what);
  Transaction& open();

  std::span<const Rule> rules_;
  std::size_t max_keys_;
  Coverage coverage_;
  Decoder decoder_;
  LogPosition reached_;
  CommitGroups groups_;
  std::uint64_t counted_to_ = 0;  // The start of the last transaction that groups_ was told of.

  std::optional<Transaction> open_;
  bool ends_with_statement_ = false;
  bool has_unknown_event_ = false;
  bool is_complete_ = false;
  std::map<std::uint64_t, std::optional<MappedTable>> tables_;  // Empty if not watched.

  std::map<std::string, Outdated> prepared_;  // By xid.
  std::size_t prepared_weight_ = 0;
};

}  // namespace leasehold::follow::mysql
