#include "follow/postgres/catalogue.h"

#include <algorithm>
#include <optional>
#include <span>

#include "follow/postgres/dates.h"
#include "follow/postgres/tables.h"

namespace leasehold::follow::postgres {
namespace {

using Family = std::span<const Table>;  // All that falls under one rule.

std::string make_full(const Table& table) {
  return "ALTER TABLE " + table.name + " REPLICA IDENTITY FULL";
}

// Why UPDATE and DELETE would fail if the table were published.
std::optional<std::string> danger_of(const Table& table) {
  if (!table.is_logged) return std::nullopt;
  if (!table.has_identity) {
    return table.name + " has no replica identity, so once published it would refuse every " +
           "UPDATE and DELETE: give it a primary key, or run " + make_full(table);
  }
  if (table.identity_is_full && table.virtual_column) {
    return table.name + " has the virtual generated column '" + *table.virtual_column +
           "' and REPLICA IDENTITY FULL, so once published it would refuse every UPDATE and " +
           "DELETE: make the column STORED, or use REPLICA IDENTITY DEFAULT or USING INDEX";
  }
  return std::nullopt;
}

std::optional<std::string> fault_of(const Table& table) {
  const std::string& name = table.name;
  if (!table.is_logged) {
    return name + " is not an ordinary, logged table, so its changes are not in the WAL";
  }
  if (table.missing_column) {
    return name + " has no column '" + *table.missing_column + "', only " + table.columns;
  }
  if (table.unsent_column) {
    return "'" + *table.unsent_column + "' of " + name +
           " is a generated column, which PostgreSQL does not send: use the columns it is made of";
  }
  if (auto danger = danger_of(table)) return danger;
  if (table.column_outside_identity) {
    return "the replica identity of " + name + " lacks '" + *table.column_outside_identity +
           "', so its old values are not sent: run " +
           (table.virtual_column ? "ALTER TABLE " + name + " " : make_full(table) + ", or ") +
           "REPLICA IDENTITY USING INDEX with a unique index that has every key column";
  }
  return std::nullopt;
}

// A partitioned table's publication takes in each new partition at once, and only a primary key
// gives that one an identity. Without one, each partition is published by itself, once it is safe.
std::vector<const Table*> tables_to_publish(Family family, const Table& root) {
  const auto is_safe = [](const Table& table) { return !danger_of(table); };
  if (root.is_partitioned && root.has_primary_key && root.is_logged &&
      std::ranges::all_of(family, is_safe)) {
    return {&root};
  }
  std::vector<const Table*> tables;
  for (const Table& table : family) {
    if (table.is_logged && !table.is_partitioned && is_safe(table)) tables.push_back(&table);
  }
  return tables;
}

std::vector<std::string> risks_of(Family family, const Table& root, bool virtual_columns_exist) {
  std::vector<std::string> risks;
  const std::string consequence =
      " makes its UPDATEs and DELETEs fail until a running follower has unpublished it";
  const auto uses_index = [](const Table& t) { return !t.is_partitioned && !t.identity_is_full; };
  const bool any_full = std::ranges::any_of(family, &Table::identity_is_full);
  if (std::ranges::any_of(family, uses_index)) {
    risks.push_back("dropping the primary key or identity index of " + root.name + consequence +
                    ": replace it within one transaction");
  }
  if (any_full && virtual_columns_exist) {
    risks.push_back("adding a virtual generated column to " + root.name + consequence +
                    ": declare such a column STORED");
  }
  if (root.is_partitioned && (!root.has_primary_key || root.column_outside_primary_key)) {
    risks.push_back("a new partition of " + root.name +
                    " does not inherit its replica identity: set that, as with REPLICA IDENTITY "
                    "FULL, when you create one. Until then its writes succeed, but " +
                    (root.has_primary_key ? "" : "it stays unpublished and ") +
                    "they invalidate the whole prefix");
  }
  return risks;
}

void add_once(std::vector<std::string>& texts, std::string text) {
  if (std::ranges::find(texts, text) == texts.end()) texts.push_back(std::move(text));
}

void add_rule(Catalogue& catalogue, const Rule& rule, Family family, const Tables& found) {
  const auto blame = [&](const std::string& fault) {
    catalogue.faults.push_back(rule.text() + ": " + fault);
  };
  Shape& shape = catalogue.shapes.emplace_back(Shape{.publication = found.publication});
  const auto root = std::ranges::find_if(family, &Table::is_root);
  if (root == family.end())
    return blame("there is no such table, or the role may not use its schema");

  for (const Table& table : family) {
    catalogue.coverage[table.id].push_back(*table.rule);
    shape.tables += table.shape + ";";
    if (table.writes) shape.unseen_writes += *table.writes + ";";
    if (const auto fault = fault_of(table)) blame(*fault);
    if (danger_of(table)) {
      if (table.is_listed) catalogue.failing_writes.insert(table.name);
      if (root->is_listed && root->is_partitioned) catalogue.failing_writes.insert(root->name);
    }
  }
  // Any other change of tables shows in the shape, but a partition can come and go unseen.
  if (root->is_partitioned) catalogue.coverage[kUnknownRelation].push_back(*root->rule);
  for (const Table* const table : tables_to_publish(family, *root)) {
    const bool is_published = table->is_listed && !table->is_filtered;
    if (!is_published && !table->is_owned) {
      blame("the role must own " + table->name + " to publish it, or belong to its owner");
      continue;
    }
    catalogue.wanted.insert(table->name);
    if (!is_published) catalogue.to_add.insert(table->name);
  }
  for (std::string& risk : risks_of(family, *root, found.virtual_columns_exist)) {
    add_once(catalogue.risks, std::move(risk));
  }
}

void add_types(Catalogue& catalogue, std::size_t rule, const source::KeyTemplate& key,
               Types types) {
  Shape& shape = catalogue.shapes[rule];
  shape.labels = std::move(types.labels);
  if (is_iso(catalogue.dates.style)) return;
  for (std::size_t part = 0; part < key.names().size(); ++part) {
    if (!types.dated_columns.contains(key.names()[part])) continue;
    catalogue.dates.parts[rule].push_back(part);
    shape.date_style = catalogue.dates.style;
  }
}

}  // namespace

Catalogue read_catalogue(source::Database& database, const Settings& settings) {
  const Tables found = read_tables(database, settings);
  std::vector<Types> types = read_types(database, settings);
  Catalogue catalogue{.coverage = {{kUnknownRelation, {}}}, .dates = {.style = found.date_style}};

  auto next = found.tables.begin();
  for (std::size_t rule = 0; rule < settings.rules.size(); ++rule) {
    const auto first = next;
    while (next != found.tables.end() && next->rule == rule) ++next;
    add_rule(catalogue, settings.rules[rule], {first, next}, found);
    add_types(catalogue, rule, settings.rules[rule].key, std::move(types[rule]));
  }
  for (const Table& table : found.tables) {
    if (!table.rule) catalogue.unfollowed.insert(table.id);
    if (table.is_listed && (table.is_filtered || !catalogue.wanted.contains(table.name))) {
      catalogue.to_drop.insert(table.name);
    }
  }
  return catalogue;
}

}  // namespace leasehold::follow::postgres
