#include "follow/mysql/mapped_table.h"

#include <algorithm>

#include "base/parse.h"

namespace leasehold::follow::mysql {

MappedTable::MappedTable(const TableMap& map, const TableName& name, const Watch& watch,
                         std::span<const Rule> rules)
    : name_(name), watch_(watch), rules_(rules) {
  try {
    columns_ = read_columns(map);
  } catch (const BrokenLog& error) {
    fault_ = error.what();
  }
  for (const Watch::Key& key : watch.keys) {
    std::vector<ColumnIndex>& indexes = key_columns_.emplace_back();
    for (const std::string& part : rules[key.rule].key.names()) indexes.push_back(find(part));
  }
  for (const auto& [column, reached] : watch.on_update) referenced_columns_.push_back(find(column));
}

MappedTable::ColumnIndex MappedTable::find(std::string_view name) const {
  const auto column = std::ranges::find_if(
      columns_, [&](const Column& each) { return equal_ignoring_case(each.name, name); });
  return column == columns_.end() ? ColumnIndex{} : column - columns_.begin();
}

void MappedTable::outdate(const RowsEvent& event, Transaction& transaction) const {
  const bool updates = event.kind == RowsEvent::Kind::update;
  if (event.kind == RowsEvent::Kind::erase || (updates && watch_.logs_deletes_as_updates)) {
    transaction.outdate_prefixes(watch_.on_delete, Unlogged::cascade,
                                 "a delete from " + name_.text() + " may have cascaded");
  }
  try {
    if (!fault_.empty()) throw BrokenLog(fault_);
    outdate_rows(event, transaction);
  } catch (const BrokenLog& error) {
    const std::string what = "rows of " + name_.text() + " cannot be read, since " + error.what();
    transaction.outdate_prefixes(watch_.own_rules(), Unlogged::unreadable, what);
    if (updates) transaction.outdate_prefixes(watch_.cascade_rules(), Unlogged::unreadable, what);
  }
}

void MappedTable::outdate_rows(const RowsEvent& event, Transaction& transaction) const {
  for (RowReader row(columns_, event); row.next();) {
    if (!watch_.keys.empty()) ++transaction.rows;
    for (std::size_t key = 0; key < watch_.keys.size(); ++key) {
      if (event.kind != RowsEvent::Kind::insert) outdate_key(key, row.before(), {}, transaction);
      if (event.kind != RowsEvent::Kind::erase) {
        outdate_key(key, row.after(), row.before(), transaction);
      }
    }
    if (event.kind == RowsEvent::Kind::update) outdate_referrers(row, transaction);
  }
}

// A cell that the image omits is as it was in the `earlier` one.
void MappedTable::outdate_key(std::size_t key, const Image& image, const Image& earlier,
                              Transaction& transaction) const {
  const auto& [rule, formats] = watch_.keys[key];
  if (transaction.outdated.prefixes().contains(rule)) return;
  const source::KeyTemplate& pattern = rules_[rule].key;
  const auto give_up = [&](std::size_t part, const char* why) {
    transaction.outdate_prefixes({watch_.keys[key].rule}, Unlogged::unreadable,
                                 name_.text() + "." + pattern.names()[part] + why);
  };

  std::vector<Spelling> spellings;
  for (std::size_t part = 0; part < formats.size(); ++part) {
    const ColumnIndex column = key_columns_[key][part];
    if (!column) return give_up(part, " is not named in the log (see binlog_row_metadata)");
    const bool is_unchanged = image[*column].state == Cell::State::omitted && !earlier.empty();
    const Cell& cell = (is_unchanged ? earlier : image)[*column];
    if (cell.state == Cell::State::null) return;
    if (cell.state == Cell::State::omitted) {
      return give_up(part, " was left out of the log (see binlog_row_image)");
    }
    std::optional<Spelling> spelling = spell(columns_[*column], formats[part], cell.bytes);
    if (!spelling) return give_up(part, " has a value whose spelling is not known");
    spellings.push_back(std::move(*spelling));
  }

  std::vector<std::string_view> usual;
  std::vector<std::string_view> other;
  for (const Spelling& spelling : spellings) {
    usual.emplace_back(spelling.usual);
    other.emplace_back(spelling.other ? *spelling.other : spelling.usual);
  }
  transaction.outdated.add_key(rule, pattern.render(usual));
  if (other != usual) transaction.outdated.add_key(rule, pattern.render(other));
}

void MappedTable::outdate_referrers(const RowReader& row, Transaction& transaction) const {
  auto index = referenced_columns_.begin();
  for (const auto& [name, reached] : watch_.on_update) {
    const ColumnIndex column = *index++;
    if (column && (row.after()[*column].state == Cell::State::omitted ||
                   row.after()[*column] == row.before()[*column])) {
      continue;
    }
    transaction.outdate_prefixes(
        reached, Unlogged::cascade,
        "an update of " + name_.text() + "." + name + " may have cascaded");
  }
}

}  // namespace leasehold::follow::mysql
