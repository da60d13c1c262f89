#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "follow/mysql/events.h"

namespace leasehold::follow::mysql {

// A column as a table map describes it.
struct Column {
  enum class Type {
    integer,
    decimal,
    year,
    date,
    time,
    datetime,
    timestamp,
    bits,
    fixed_text,  // CHAR and BINARY, whose padding is left out.
    text,
    enumeration,
    set,
    json,
    other,
  };

  Type type = Type::other;
  std::size_t size = 0;         // Of a value, unless it has a length before it.
  std::size_t length_size = 0;  // Of that length.
  std::size_t width = 0;        // A decimal's digits, or fixed text's bytes.
  std::size_t scale = 0;        // Digits after the point.

  // Both are empty unless binlog_row_metadata was FULL.
  std::string name;
  std::vector<std::string> labels;
};

// Throws BrokenLog, also for a type whose values cannot be skipped.
[[nodiscard]] std::vector<Column> read_columns(const TableMap& table);

// The bytes that hold this many of a decimal's digits, on one side of its point.
[[nodiscard]] std::size_t decimal_bytes(std::size_t digits);

struct Cell {
  enum class State : std::uint8_t { omitted, null, present };

  State state = State::omitted;
  std::string_view bytes;

  bool operator==(const Cell&) const = default;
};
using Image = std::vector<Cell>;  // A row before or after a change, with a cell for each column.

// Splits an event's rows into cells. The arguments must outlive it. Throws BrokenLog.
class RowReader {
 public:
  RowReader(const std::vector<Column>& columns, const RowsEvent& event);

  // False after the last row.
  bool next();

  // Empty for an insert and for a delete, respectively.
  [[nodiscard]] const Image& before() const { return before_; }
  [[nodiscard]] const Image& after() const { return after_; }

 private:
  void skip_json_options();
  void read_image(std::string_view logged, Image& image);

  const std::vector<Column>& columns_;
  const RowsEvent& event_;
  std::string inflated_;
  Bytes images_;
  Image before_;
  Image after_;
};

}  // namespace leasehold::follow::mysql
