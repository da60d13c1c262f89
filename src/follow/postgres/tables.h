#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "follow/postgres/messages.h"
#include "follow/settings.h"
#include "source/database.h"

// The queries that read PostgreSQL's catalogue. None takes a lock on a table.
namespace leasehold::follow::postgres {

// A rule's table, or a partition or child table under it.
struct Table {
  std::optional<std::size_t> rule;  // Empty for a table that is published under no rule.
  RelationId id = 0;
  std::string name;  // As SQL spells it.
  bool is_root = false;
  bool is_partitioned = false;
  bool is_logged = false;  // And a table, not a view or a foreign table.
  bool is_owned = false;

  bool is_listed = false;    // By its own name, in the publication.
  bool is_filtered = false;  // With a row filter or a column list.

  bool has_primary_key = false;
  bool has_identity = false;
  bool identity_is_full = false;

  std::string columns;
  source::Cell missing_column;  // Each of these is the first of its kind.
  source::Cell unsent_column;   // Of the key, and generated in a way that is not sent.
  source::Cell virtual_column;
  source::Cell column_outside_identity;
  source::Cell column_outside_primary_key;

  std::string shape;
  source::Cell writes;  // A count, if it is not streamed.
};

struct Tables {
  std::vector<Table> tables;  // By rule, and then by id.
  std::string publication;    // Its version.
  std::string date_style;
  bool virtual_columns_exist = false;  // In this version of PostgreSQL.
};

[[nodiscard]] Tables read_tables(source::Database& database, const Settings& settings);

// What the columns of a rule's table are made of, through domains, arrays, ranges and composites.
struct Types {
  std::set<std::string> labels;
  std::set<std::string> dated_columns;
};

// One for each rule.
[[nodiscard]] std::vector<Types> read_types(source::Database& database, const Settings& settings);

}  // namespace leasehold::follow::postgres
