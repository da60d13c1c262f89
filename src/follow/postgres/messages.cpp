#include "follow/postgres/messages.h"

namespace leasehold::follow::postgres {
namespace {

[[noreturn]] void malformed(const std::string& fault) {
  throw BrokenStream("PostgreSQL sent a replication message " + fault);
}

class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) malformed("that is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  char tag() { return bytes(1).front(); }

  template <class Number>
  Number number() {
    std::uint64_t value = 0;
    for (const unsigned char byte : bytes(sizeof(Number))) value = value << 8 | byte;
    return static_cast<Number>(value);
  }

  std::string_view string() {
    const std::string_view text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }

 private:
  std::string_view rest_;
};

Field read_field(WireReader& in) {
  switch (in.tag()) {
    case 'n':
      return {Field::Kind::null};
    case 'u':
      return {Field::Kind::unchanged};
    case 't':
      return {Field::Kind::text, in.bytes(in.number<std::uint32_t>())};
    default:
      malformed("with an unknown kind of value");
  }
}

Tuple read_tuple(WireReader& in) {
  Tuple tuple;
  for (auto left = in.number<std::uint16_t>(); left > 0; --left) tuple.push_back(read_field(in));
  return tuple;
}

RowChange read_row_change(WireReader& in, RowChange::Kind kind) {
  RowChange change{.kind = kind, .relation = in.number<RelationId>()};
  char tag = in.tag();
  if (kind != RowChange::Kind::insert && (tag == 'K' || tag == 'O')) {
    change.before = read_tuple(in);
    if (kind == RowChange::Kind::remove) return change;
    tag = in.tag();
  }
  if (kind == RowChange::Kind::remove || tag != 'N') malformed("without its row");
  change.after = read_tuple(in);
  return change;
}

Relation read_relation(WireReader& in) {
  Relation relation{.id = in.number<RelationId>()};
  in.string();  // Schema.
  in.string();  // Name.
  in.tag();     // Kind of replica identity.
  for (auto left = in.number<std::uint16_t>(); left > 0; --left) {
    const bool in_identity = (in.number<std::uint8_t>() & 1) != 0;
    relation.columns.push_back({std::string(in.string()), in_identity});
    in.bytes(4 + 4);  // Type and its modifier.
  }
  return relation;
}

Truncate read_truncate(WireReader& in) {
  Truncate truncate;
  auto left = in.number<std::uint32_t>();
  in.tag();  // Options.
  for (; left > 0; --left) truncate.relations.push_back(in.number<RelationId>());
  return truncate;
}

Message read_output(WireReader& in) {
  switch (in.tag()) {
    case 'B':
      in.bytes(8 + 8);  // Position and time of the commit.
      return Begin{in.number<std::uint32_t>()};
    case 'C':
      in.bytes(1 + 8);  // Flags, and where the commit's record starts.
      return Commit{in.number<Lsn>()};
    case 'R':
      return read_relation(in);
    case 'I':
      return read_row_change(in, RowChange::Kind::insert);
    case 'U':
      return read_row_change(in, RowChange::Kind::update);
    case 'D':
      return read_row_change(in, RowChange::Kind::remove);
    case 'T':
      return read_truncate(in);
    case 'O':
    case 'Y':
    case 'M':
      return Irrelevant{};
    default:
      malformed("with an unknown kind of change");
  }
}

}  // namespace

Message decode(std::string_view bytes) {
  WireReader in(bytes);
  const char tag = in.tag();
  if (tag == 'k') return Keepalive{in.number<Lsn>()};
  if (tag != 'w') malformed("of an unknown kind");
  in.bytes(8 + 8 + 8);  // Two positions and the time of sending.
  return read_output(in);
}

std::string encode_status(Lsn position, std::int64_t unix_microseconds) {
  constexpr std::int64_t kYear2000 = 946'684'800'000'000;
  const auto time = static_cast<std::uint64_t>(unix_microseconds - kYear2000);
  std::string status = "r";
  for (const std::uint64_t number : {position, position, position, time}) {
    for (int shift = 56; shift >= 0; shift -= 8) status += static_cast<char>(number >> shift);
  }
  return status + '\1';
}

}  // namespace leasehold::follow::postgres
