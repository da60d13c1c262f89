#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "follow/mysql/transaction.h"

namespace leasehold::follow::mysql {

// A watched table as one table map describes it. Finds what its rows outdate; where they do not say
// enough to name a key, that is the key's prefix.
class MappedTable {
 public:
  // All but `map` must outlive this.
  MappedTable(const TableMap& map, const TableName& name, const Watch& watch,
              std::span<const Rule> rules);

  void outdate(const RowsEvent& event, Transaction& transaction) const;

 private:
  using ColumnIndex = std::optional<std::size_t>;  // Empty if the map does not name it.

  [[nodiscard]] ColumnIndex find(std::string_view name) const;
  void outdate_rows(const RowsEvent& event, Transaction& transaction) const;
  void outdate_key(std::size_t key, const Image& image, const Image& earlier,
                   Transaction& transaction) const;
  void outdate_referrers(const RowReader& row, Transaction& transaction) const;

  const TableName& name_;
  const Watch& watch_;
  std::span<const Rule> rules_;
  std::string fault_;  // Why no row can be read.
  std::vector<Column> columns_;
  std::vector<std::vector<ColumnIndex>> key_columns_;  // In the order of the watch's keys.
  std::vector<ColumnIndex> referenced_columns_;        // And of its `on_update`.
};

}  // namespace leasehold::follow::mysql
