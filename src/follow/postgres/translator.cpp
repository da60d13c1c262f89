#include "follow/postgres/translator.h"

#include <algorithm>
#include <utility>

#include "follow/postgres/dates.h"

namespace leasehold::follow::postgres {
namespace {

const Field* sent_field(const std::optional<Tuple>& tuple, std::size_t column) {
  if (!tuple || column >= tuple->size()) return nullptr;
  const Field& field = (*tuple)[column];
  return field.kind == Field::Kind::unchanged ? nullptr : &field;
}

// Null when the stream does not say what the column held before the change.
const Field* old_field(const Relation& relation, const RowChange& change, std::size_t column) {
  if (!relation.columns[column].in_identity) return nullptr;
  return sent_field(change.before ? change.before : change.after, column);
}

const Field* new_field(const Relation& relation, const RowChange& change, std::size_t column) {
  const Field* const field = sent_field(change.after, column);
  return field ? field : old_field(relation, change, column);
}

}  // namespace

Translator::Translator(std::span<const Rule> rules, std::size_t max_keys, Lsn start)
    : rules_(rules), max_keys_(max_keys), position_(start) {}

void Translator::cover(Coverage coverage, Dates dates) {
  coverage_ = std::move(coverage);
  dates_ = std::move(dates);
}

std::optional<Transaction> Translator::take(const Message& message) {
  std::visit([this](const auto& each) { apply(each); }, message);
  if (!std::holds_alternative<Commit>(message)) return std::nullopt;
  return std::exchange(open_, std::nullopt);
}

Transaction& Translator::open() {
  if (!open_) throw BrokenStream("PostgreSQL sent a change outside a transaction");
  return *open_;
}

void Translator::apply(const Keepalive& keepalive) {
  if (!open_) position_ = std::max(position_, keepalive.sent);
}

void Translator::apply(const Begin& begin) {
  if (open_) throw BrokenStream("PostgreSQL began a transaction inside another");
  open_ = Transaction{.xid = begin.xid, .resume = position_};
}

void Translator::apply(const Commit& commit) {
  open().end = commit.end;
  position_ = std::max(position_, commit.end);
}

void Translator::apply(const Relation& relation) { relations_[relation.id] = relation; }

void Translator::apply(const RowChange& change) {
  ++open().rows;
  const auto relation = relations_.find(change.relation);
  const auto covered = coverage_.find(change.relation);
  if (relation == relations_.end() || covered == coverage_.end()) {
    return outdate_whole(change.relation);
  }
  for (const std::size_t rule : covered->second) {
    if (change.kind != RowChange::Kind::insert) {
      outdate(rule, relation->second, change, Side::before);
    }
    if (change.after) outdate(rule, relation->second, change, Side::after);
  }
  open().outdated.limit(max_keys_);
}

void Translator::apply(const Truncate& truncate) {
  for (const RelationId relation : truncate.relations) outdate_whole(relation);
}

void Translator::outdate(std::size_t rule, const Relation& relation, const RowChange& change,
                         Side side) {
  const source::KeyTemplate& pattern = rules_[rule].key;
  const auto field_of = side == Side::before ? old_field : new_field;
  std::vector<std::string_view> parts;
  for (const std::string& name : pattern.names()) {
    const auto column = std::ranges::find(relation.columns, name, &Relation::Column::name);
    const Field* const field = column == relation.columns.end()
                                   ? nullptr
                                   : field_of(relation, change, column - relation.columns.begin());
    if (!field) return open().outdated.add_prefix(rule);
    if (field->kind == Field::Kind::null) return;
    parts.push_back(field->text);
  }
  open().outdated.add_key(rule, pattern.render(parts));
  if (dates_.parts.contains(rule)) outdate_in_own_style(rule, std::move(parts));
}

void Translator::outdate_in_own_style(std::size_t rule, std::vector<std::string_view> parts) {
  std::vector<std::string> respelled(parts.size());
  for (const std::size_t part : dates_.parts.at(rule)) {
    std::optional<std::string> text = respell_date(parts[part], dates_.style);
    if (!text) return open().outdated.add_prefix(rule);
    parts[part] = respelled[part] = std::move(*text);
  }
  open().outdated.add_key(rule, rules_[rule].key.render(parts));
}

void Translator::outdate_whole(RelationId relation) {
  const RelationId known = covers(relation) ? relation : kUnknownRelation;
  for (const std::size_t rule : coverage_[known]) open().outdated.add_prefix(rule);
}

}  // namespace leasehold::follow::postgres
