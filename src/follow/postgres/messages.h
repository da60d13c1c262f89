#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "follow/postgres/position.h"
#include "source/database.h"

// The replication protocol carrying version 1 of `pgoutput`, without I/O.
namespace leasehold::follow::postgres {

// The stream ended, or said something that cannot be understood.
class BrokenStream : public source::Error {
 public:
  using source::Error::Error;
};

using RelationId = std::uint32_t;

// Everything before `sent` has been sent, unless a transaction is on its way.
struct Keepalive {
  Lsn sent = 0;
};

struct Begin {
  std::uint32_t xid = 0;
};

struct Commit {
  Lsn end = 0;
};

// Comes before the first change to a table, and again when the table is altered.
struct Relation {
  struct Column {
    std::string name;
    bool in_identity = false;
  };
  RelationId id = 0;
  std::vector<Column> columns;
};

struct Field {
  enum class Kind { null, unchanged, text };  // An unchanged TOAST value is not sent.
  Kind kind = Kind::null;
  std::string_view text;
};
using Tuple = std::vector<Field>;

struct RowChange {
  enum class Kind { insert, update, remove };
  Kind kind = Kind::insert;
  RelationId relation = 0;
  // Only columns of the replica identity can be trusted. An update that keeps them may omit it.
  std::optional<Tuple> before;
  std::optional<Tuple> after;
};

struct Truncate {
  std::vector<RelationId> relations;
};

// Origins, types and free-form messages.
struct Irrelevant {};

using Message = std::variant<Keepalive, Begin, Commit, Relation, RowChange, Truncate, Irrelevant>;

// Decodes the payload of one CopyData message, into which fields point. Throws BrokenStream.
[[nodiscard]] Message decode(std::string_view bytes);

// Tells the server that nothing before `position` is needed again, and asks for a keepalive.
[[nodiscard]] std::string encode_status(Lsn position, std::int64_t unix_microseconds);

}  // namespace leasehold::follow::postgres
