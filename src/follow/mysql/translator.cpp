#include "follow/mysql/translator.h"

#include <utility>

#include "follow/mysql/compression.h"

namespace leasehold::follow::mysql {

Translator::Translator(std::span<const Rule> rules, std::size_t max_keys)
    : rules_(rules), max_keys_(max_keys) {}

void Translator::cover(Coverage coverage) {
  tables_.clear();
  coverage_ = std::move(coverage);
}

void Translator::rewind() {
  reached_ = position();
  open_.reset();
  is_complete_ = false;
  tables_.clear();
  decoder_ = {};
}

std::optional<Transaction> Translator::take(std::string_view event) {
  const LogEvent decoded = decoder_.decode(event);
  std::visit([this](const auto& what) { apply(what); }, decoded.what);
  if (!std::holds_alternative<Rotate>(decoded.what)) advance(decoded.end);
  if (!std::exchange(is_complete_, false)) return std::nullopt;
  tables_.clear();
  open_->end = reached_.rank();
  if (open_->has_commit) groups_.commit(open_->end);
  return std::exchange(open_, std::nullopt);
}

// One large transaction can take a file past the 32 bits that an event has for its offset.
void Translator::advance(std::uint32_t end) {
  const auto step = static_cast<std::int32_t>(end - static_cast<std::uint32_t>(reached_.offset));
  if (end > reached_.offset) {
    reached_.offset = end;
  } else if (end != 0 && step > 0 && open_) {
    reached_.offset += step;
  }
}

Transaction& Translator::open() {
  if (!open_) throw BrokenLog("the binary log has a change outside a transaction");
  return *open_;
}

void Translator::outdate_everything(Unlogged cause, const std::string& what) {
  open().outdate_prefixes(all_of(rules_), cause, what);
}

void Translator::apply(const Unknown& unknown) {
  const bool stands_alone = !open_;
  if (stands_alone) open_ = Transaction{.start = reached_, .has_commit = false};
  outdate_everything(Unlogged::unreadable,
                     "the log has an event of the unknown type " + std::to_string(unknown.type));
  has_unknown_event_ = true;
  is_complete_ = is_complete_ || stands_alone;
}

void Translator::apply(const Rotate& rotate) {
  if (open_ && !has_unknown_event_) throw BrokenLog("a file of the log ends inside a transaction");
  is_complete_ = open_.has_value();
  reached_ = rotate.next;
}

// The server is idle, so an unknown event must have ended the transaction.
void Translator::apply(const Heartbeat&) { is_complete_ = open_ && has_unknown_event_; }

void Translator::apply(const Begin& begin) {
  if (open_ && !has_unknown_event_) throw BrokenLog("a transaction begins inside another");
  if (!open_) open_ = Transaction{.start = reached_};
  // A transaction that was cut off begins twice.
  if (std::exchange(counted_to_, reached_.rank()) != reached_.rank()) groups_.begin(begin.group);
  open_->gtid = begin.gtid;
  ends_with_statement_ = begin.ends_with_statement;
  has_unknown_event_ = false;
}

void Translator::apply(const Commit&) {
  open();
  is_complete_ = true;
}

void Translator::apply(const Checkpoint& checkpoint) {
  groups_.settle(LogPosition{std::string(checkpoint.file)}.rank());
}

// Its rows are logged now, and are visible only after an XA COMMIT.
void Translator::apply(const XaPrepare& prepare) {
  constexpr std::size_t kMaxPrepared = 10'000;  // The commit of a forgotten one costs every prefix.
  Outdated held = std::exchange(open().outdated, {});
  is_complete_ = true;
  if (const auto former = prepared_.extract(prepare.xid)) {
    prepared_weight_ -= former.mapped().weight();
    held.merge(std::move(former.mapped()));
  }
  if (prepared_.size() == kMaxPrepared) return;
  held.limit(max_keys_ - prepared_weight_);
  prepared_weight_ += held.weight();
  prepared_.emplace(prepare.xid, std::move(held));
}

void Translator::finish_xa(const Statement& statement) {
  const auto held = prepared_.extract(statement.xid);
  if (held) prepared_weight_ -= held.mapped().weight();
  if (statement.kind == Statement::Kind::xa_rollback) return;
  open().xid = statement.xid;
  if (!held) {
    return outdate_everything(Unlogged::unreadable,
                              "an XA transaction was committed whose rows were not seen");
  }
  open().outdated.merge(std::move(held.mapped()));
  open().outdated.limit(max_keys_);
}

void Translator::apply(const Query& query) {
  if (query.is_compressed) return apply(Query{query.schema, inflate(query.text)});
  using enum Statement::Kind;
  open();
  const Statement statement = classify(query);
  switch (statement.kind) {
    case begin:
      ends_with_statement_ = false;
      break;
    case end:
      ends_with_statement_ = true;
      break;
    case xa_commit:
    case xa_rollback:
      finish_xa(statement);
      break;
    case harmless:
      break;
    case keeps_rows:
    case alters_table:
    case empties_table:
    case drops_schema:
      apply_ddl(statement);
      break;
    case changes_rows:
      outdate_everything(Unlogged::statement,
                         "a session logged a statement instead of its rows (see binlog_format)");
      break;
  }
  is_complete_ = is_complete_ || ends_with_statement_;
}

void Translator::apply_ddl(const Statement& statement) {
  Transaction& transaction = open();
  for (const auto& [name, watch] : coverage_.tables) {
    if (!statement.may_target(name)) continue;
    transaction.ddl_targets.insert(name);
    if (statement.kind != Statement::Kind::empties_table) transaction.may_change_schema = true;
    if (statement.kind == Statement::Kind::keeps_rows) continue;
    const std::string what = "DDL may have changed the rows of " + name.text();
    transaction.outdate_prefixes(watch.own_rules(), Unlogged::ddl, what);
    // The catalogue runs ahead of the log, and may never have shown a foreign key that this drops.
    if (statement.drops_constraint) {
      transaction.outdate_prefixes(watch.cascade_rules(), Unlogged::ddl, what);
    }
  }
}

void Translator::apply(const TableMap& map) {
  open();
  const TableName name{std::string(map.schema), std::string(map.name)};
  const auto watched = coverage_.tables.find(name.folded(coverage_.folds_case));
  std::optional<MappedTable>& table = tables_[map.id];
  table.reset();
  if (watched != coverage_.tables.end()) {
    table.emplace(map, watched->first, watched->second, rules_);
  }
}

void Translator::apply(const RowsEvent& rows) {
  const auto table = tables_.find(rows.table);
  if (table == tables_.end()) {
    if (!rows.images.empty()) {
      outdate_everything(Unlogged::unreadable, "the log has rows of no known table");
    }
  } else if (table->second) {
    table->second->outdate(rows, open());
    open().outdated.limit(max_keys_);
  }
  if (rows.ends_statement) tables_.clear();
}

void Translator::apply(const Payload& payload) {
  Decoder inner;
  for_each_event(payload, [&](std::string_view event) {
    const LogEvent decoded = inner.decode(event);
    if (std::holds_alternative<Payload>(decoded.what)) throw BrokenLog("a payload holds another");
    std::visit([this](const auto& what) { apply(what); }, decoded.what);
  });
}

}  // namespace leasehold::follow::mysql
