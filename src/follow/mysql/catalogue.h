#pragma once

#include <optional>
#include <string>

#include "follow/mysql/schema.h"
#include "source/mysql_connection.h"

namespace leasehold::follow::mysql {

// Asks information_schema about one table alone, since MariaDB opens each table that is asked
// about. Its columns are no guide to a row's layout: the answer omits hidden ones, and runs ahead
// of the log. Throws source::Error.
[[nodiscard]] TableDefinition read_table(source::MysqlConnection& connection,
                                         const TableName& name);

// Nothing if the table is missing or locked.
[[nodiscard]] std::optional<std::string> read_creation_time(source::MysqlConnection& connection,
                                                            const TableName& name);

}  // namespace leasehold::follow::mysql
