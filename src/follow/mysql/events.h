#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "follow/mysql/bytes.h"
#include "follow/mysql/position.h"

// The binary log's events, as far as invalidating needs them. Views point into the event's bytes.
namespace leasehold::follow::mysql {

struct Rotate {
  LogPosition next;
};

struct Heartbeat {};

struct Begin {
  std::optional<Gtid> gtid;            // MySQL's.
  bool ends_with_statement = true;     // Unless that statement opens a transaction.
  std::optional<std::uint64_t> group;  // MariaDB's, if others commit with it.
};

struct Commit {};

// MariaDB's word that every commit in the files before this one has ended.
struct Checkpoint {
  std::string_view file;
};

struct XaPrepare {
  std::string xid;
};

struct Query {
  std::string_view schema;  // The session's default.
  std::string_view text;
  bool is_compressed = false;
};

struct TableMap {
  std::uint64_t id = 0;  // Means this table until the statement ends.
  std::string_view schema;
  std::string_view name;
  std::string_view columns;
};

struct RowsEvent {
  enum class Kind { insert, update, erase };

  Kind kind = Kind::insert;
  std::uint64_t table = 0;
  bool ends_statement = false;
  bool has_json_diffs = false;
  bool is_compressed = false;  // Of `images`.
  std::uint64_t column_count = 0;
  std::string_view columns_before;  // Bitmaps of the columns that the images hold.
  std::string_view columns_after;
  std::string_view images;
};

// A transaction's events, compressed with zstd.
struct Payload {
  std::string_view compressed;
};

// It may have changed any row.
struct Unknown {
  int type = 0;
};

struct Irrelevant {};

struct LogEvent {
  std::uint32_t end = 0;  // The low bits of its end's offset in the file, or 0 if it does not say.
  std::variant<Irrelevant, Unknown, Rotate, Heartbeat, Begin, Commit, Checkpoint, XaPrepare, Query,
               TableMap, RowsEvent, Payload>
      what;
};

inline constexpr std::size_t kEventHeaderBytes = 19;

// The whole event's size, from its header.
[[nodiscard]] std::size_t event_size(std::string_view header);

// Decodes the events of one stream, in order. Each file says whether its events have checksums.
class Decoder {
 public:
  // Throws BrokenLog.
  [[nodiscard]] LogEvent decode(std::string_view event);

 private:
  bool has_checksums_ = false;
};

}  // namespace leasehold::follow::mysql
