#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "follow/mysql/coverage.h"
#include "follow/mysql/primary.h"

// Whether the source is fit to be followed. Every function may throw source::Error.
namespace leasehold::follow::mysql {

struct ServerReport {
  Variables variables;
  std::optional<LogPosition> log_end;  // Empty if a fault rules out streaming.
  std::vector<std::string> faults;     // Each with its remedy.
};

[[nodiscard]] ServerReport inspect_server(Primary& primary);

struct TablesReport {
  std::vector<TableName> of_rules;  // As the server compares names.
  Schema schema;
  std::set<TableName> locked;
  Surroundings surroundings;
};

// `tables` has each rule's table. One that is locked keeps its `former` definition, if any.
[[nodiscard]] TablesReport inspect_tables(Primary& primary, const Variables& variables,
                                          std::span<const TableName> tables,
                                          const Schema& former = {});

[[nodiscard]] Surroundings surroundings_of(const Primary& primary, const Variables& variables);

[[nodiscard]] std::string missing_grant(const Primary& primary, const std::string& privilege);

}  // namespace leasehold::follow::mysql
