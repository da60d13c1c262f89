#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "follow/outdated.h"
#include "follow/postgres/messages.h"
#include "follow/rule.h"

namespace leasehold::follow::postgres {

struct Transaction {
  std::uint32_t xid = 0;
  Lsn resume = 0;  // A stream started here sends this transaction again.
  Lsn end = 0;
  std::uint64_t rows = 0;
  Outdated outdated;
};

// The rules, by index, that each table, partition or child table falls under.
using Coverage = std::map<RelationId, std::vector<std::size_t>>;

// Stands for any table that has left the catalogue, or has yet to appear in it.
inline constexpr RelationId kUnknownRelation = 0;

// The stream has dates in ISO form. Where the server prints them otherwise, an application may have
// spelled its keys either way.
struct Dates {
  std::string style;
  std::map<std::size_t, std::vector<std::size_t>> parts;  // Of each rule's key. None under ISO.
};

// Turns the stream's messages into what each transaction outdates. Where the stream does not say
// enough to name a key, the answer is the key's prefix. Performs no I/O.
class Translator {
 public:
  // The rules must outlive this.
  Translator(std::span<const Rule> rules, std::size_t max_keys, Lsn start);

  void cover(Coverage coverage, Dates dates = {});
  [[nodiscard]] bool covers(RelationId relation) const { return coverage_.contains(relation); }

  // Returns the transaction that `message` completes. Throws BrokenStream if it is out of order.
  [[nodiscard]] std::optional<Transaction> take(const Message& message);

  // Every transaction that committed before this position has been returned.
  [[nodiscard]] Lsn position() const { return position_; }

 private:
  void apply(const Keepalive& keepalive);
  void apply(const Begin& begin);
  void apply(const Commit& commit);
  void apply(const Relation& relation);
  void apply(const RowChange& change);
  void apply(const Truncate& truncate);
  void apply(const Irrelevant&) {}

  enum class Side { before, after };
  void outdate(std::size_t rule, const Relation& relation, const RowChange& change, Side side);
  void outdate_in_own_style(std::size_t rule, std::vector<std::string_view> parts);
  void outdate_whole(RelationId relation);
  Transaction& open();

  std::span<const Rule> rules_;
  std::size_t max_keys_;
  Lsn position_;
  Coverage coverage_;
  Dates dates_;
  std::unordered_map<RelationId, Relation> relations_;
  std::optional<Transaction> open_;
};

}  // namespace leasehold::follow::postgres
