#pragma once

#include <set>
#include <string>
#include <vector>

#include "follow/postgres/shape.h"
#include "follow/postgres/translator.h"
#include "follow/settings.h"
#include "source/database.h"

namespace leasehold::follow::postgres {

// What PostgreSQL's catalogue says about the followed tables, and what follows from that.
struct Catalogue {
  Coverage coverage;
  Dates dates;
  std::vector<Shape> shapes;  // For each rule.

  // Tables, as SQL spells them. No table is wanted whose writes would fail once it is published.
  std::set<std::string> wanted;
  std::set<std::string> to_add;
  std::set<std::string> to_drop;
  std::set<std::string> failing_writes;  // Those to drop that are doing harm now.
  std::set<RelationId> unfollowed;       // Published, but under no rule.

  std::vector<std::string> faults;  // Why a table cannot be followed, each with its remedy.
  std::vector<std::string> risks;   // What could later make the application's writes fail.
};

// Takes no lock on the tables.
[[nodiscard]] Catalogue read_catalogue(source::Database& database, const Settings& settings);

}  // namespace leasehold::follow::postgres
