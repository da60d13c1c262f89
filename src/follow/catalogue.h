#pragma once

#include <set>
#include <string>
#include <vector>

#include "follow/settings.h"
#include "follow/translator.h"
#include "source/database.h"

namespace leasehold::follow {

// What PostgreSQL's catalogue says about the followed tables, at one moment.
struct Catalogue {
  Coverage coverage;

  // For each rule, text that changes when rows may have changed without a word in the stream:
  // a table was rewritten, replaced or altered, a partition came or went, or it was unpublished.
  std::vector<std::string> shapes;

  std::set<std::string> tables;  // What the publication must list, as SQL spells them.
  bool all_published = true;

  // Why a table cannot be followed, each with its remedy.
  std::vector<std::string> faults;
};

// One statement, which takes no lock on the tables.
[[nodiscard]] Catalogue read_catalogue(source::Database& database, const Settings& settings);

}  // namespace leasehold::follow
