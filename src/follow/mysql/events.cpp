#include "follow/mysql/events.h"

#include <zlib.h>

#include <bit>

namespace leasehold::follow::mysql {
namespace {

using EventBody = decltype(LogEvent::what);

// MariaDB's own begin at 160.
enum EventType : std::uint8_t {
  kQuery = 2,
  kStop = 3,
  kRotate = 4,
  kIntVariable = 5,
  kAppendBlock = 9,
  kDeleteFile = 11,
  kRandomSeed = 13,
  kUserVariable = 14,
  kFormatDescription = 15,
  kXid = 16,
  kBeginLoadQuery = 17,
  kExecuteLoadQuery = 18,
  kTableMap = 19,
  kWriteRowsV1 = 23,
  kDeleteRowsV1 = 25,
  kHeartbeat = 27,
  kRowsQuery = 29,
  kWriteRows = 30,
  kUpdateRows = 31,
  kDeleteRows = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kPreviousGtids = 35,
  kTransactionContext = 36,
  kViewChange = 37,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kTransactionPayload = 40,
  kTaggedGtid = 42,
  kAnnotateRows = 160,
  kBinlogCheckpoint = 161,
  kMariadbGtid = 162,
  kGtidList = 163,
  kStartEncryption = 164,
  kCompressedQuery = 165,
  kCompressedWriteRowsV1 = 166,
  kCompressedDeleteRowsV1 = 168,
};

constexpr std::size_t kChecksumBytes = 4;
constexpr std::size_t kTableIdBytes = 6;

Query read_query(Bytes body, std::size_t extra_header, bool is_compressed) {
  body.take(8);  // The thread and the time taken.
  const std::size_t schema_size = body.byte();
  body.take(2);  // The error code.
  const std::size_t variables_size = body.integer(2);
  body.take(extra_header + variables_size);
  const std::string_view schema = body.take(schema_size);
  body.take(1);
  return {schema, body.rest(), is_compressed};
}

Rotate read_rotate(Bytes body) {
  const std::uint64_t offset = body.integer(8);
  return {{std::string(body.rest()), offset}};
}

TableMap read_table_map(Bytes body) {
  const auto name = [&body] {
    const std::string_view text = body.packed_text();
    body.take(1);
    return text;
  };
  const std::uint64_t id = body.integer(kTableIdBytes);
  body.take(2);
  return {id, name(), name(), body.rest()};
}

// Each family of types is in the order write, update, delete.
RowsEvent read_rows(Bytes body, int type, EventType first_of_family) {
  RowsEvent rows{.kind = static_cast<RowsEvent::Kind>(type - first_of_family),
                 .table = body.integer(kTableIdBytes),
                 .ends_statement = (body.integer(2) & 1) != 0,
                 .is_compressed = first_of_family == kCompressedWriteRowsV1};
  if (first_of_family == kWriteRows) body.take(body.integer(2) - 2);  // Such as the partition.
  rows.column_count = body.packed();
  if (rows.kind != RowsEvent::Kind::insert) rows.columns_before = body.bitmap(rows.column_count);
  if (rows.kind != RowsEvent::Kind::erase) rows.columns_after = body.bitmap(rows.column_count);
  rows.images = body.rest();
  return rows;
}

RowsEvent read_partial_update(Bytes body) {
  RowsEvent rows = read_rows(body, kUpdateRows, kWriteRows);
  rows.has_json_diffs = true;
  return rows;
}

Begin read_gtid(Bytes body) {
  body.take(1);
  return {Gtid{{std::string(body.take(Gtid::kUuidBytes))}, body.integer(8)}};
}

// The low one bits of the first byte count the bytes that follow.
std::uint64_t read_varying(Bytes& body) {
  const std::uint8_t first = body.byte();
  const int more = std::countr_one(first);
  const std::uint64_t rest = body.integer(more);
  return more == 8 ? rest : rest << (7 - more) | first >> (more + 1);
}

// Numbered fields, after a version, a size and the last field that must be understood.
Begin read_tagged_gtid(Bytes body) {
  const auto expect_field = [&body](std::uint64_t number) {
    if (read_varying(body) != number) throw BrokenLog("a tagged GTID has an unknown form");
  };
  for (int skipped = 0; skipped < 3; ++skipped) read_varying(body);
  Gtid gtid;
  expect_field(0);
  read_varying(body);  // Flags.
  expect_field(1);
  while (gtid.source.uuid.size() < Gtid::kUuidBytes) {
    gtid.source.uuid += static_cast<char>(read_varying(body));
  }
  expect_field(2);
  gtid.number = read_varying(body) >> 1;  // The low bit is the sign.
  expect_field(3);
  gtid.source.tag = body.take(read_varying(body));
  return {std::move(gtid)};
}

Begin read_mariadb_gtid(Bytes body) {
  constexpr std::uint8_t kStandalone = 1;
  constexpr std::uint8_t kHasGroup = 2;
  body.take(12);  // The sequence number and the domain.
  const std::uint8_t flags = body.byte();
  Begin begin{.ends_with_statement = (flags & kStandalone) != 0};
  if ((flags & kHasGroup) != 0) begin.group = body.integer(8);
  return begin;
}

EventBody read_xa_prepare(Bytes body) {
  const bool is_one_phase = body.byte() != 0;
  if (is_one_phase) return Commit{};
  const auto format = static_cast<std::int32_t>(body.integer(4));
  const std::uint64_t global_size = body.integer(4);
  const std::uint64_t branch_size = body.integer(4);
  const std::string_view global = body.take(global_size);
  return XaPrepare{spell_xid(format, global, body.take(branch_size))};
}

EventBody read_payload(Bytes body) {
  constexpr std::uint64_t kCompressionField = 2;
  bool is_zstd = false;
  while (const std::uint64_t field = body.packed()) {
    Bytes value(body.packed_text());
    if (field == kCompressionField) is_zstd = value.packed() == 0;
  }
  if (!is_zstd) return Unknown{kTransactionPayload};
  return Payload{body.rest()};
}

EventBody read_body(int type, Bytes body, bool is_ignorable) {
  if (type >= kWriteRowsV1 && type <= kDeleteRowsV1) return read_rows(body, type, kWriteRowsV1);
  if (type >= kWriteRows && type <= kDeleteRows) return read_rows(body, type, kWriteRows);
  if (type >= kCompressedWriteRowsV1 && type <= kCompressedDeleteRowsV1) {
    return read_rows(body, type, kCompressedWriteRowsV1);
  }
  switch (type) {
    case kQuery:
      return read_query(body, 0, false);
    case kCompressedQuery:
      return read_query(body, 0, true);
    case kExecuteLoadQuery:
      return read_query(body, 13, false);
    case kRotate:
      return read_rotate(body);
    case kXid:
      return Commit{};
    case kTableMap:
      return read_table_map(body);
    case kPartialUpdateRows:
      return read_partial_update(body);
    case kBinlogCheckpoint:
      return Checkpoint{body.take(body.integer(4))};
    case kHeartbeat:
      return Heartbeat{};
    case kGtid:
      return read_gtid(body);
    case kTaggedGtid:
      return read_tagged_gtid(body);
    case kMariadbGtid:
      return read_mariadb_gtid(body);
    case kAnonymousGtid:
      throw BrokenLog("a transaction has no GTID: gtid_mode must be ON");
    case kXaPrepare:
      return read_xa_prepare(body);
    case kTransactionPayload:
      return read_payload(body);
    case kStop:
    case kIntVariable:
    case kAppendBlock:
    case kDeleteFile:
    case kRandomSeed:
    case kUserVariable:
    case kFormatDescription:
    case kBeginLoadQuery:
    case kRowsQuery:
    case kPreviousGtids:
    case kTransactionContext:
    case kViewChange:
    case kAnnotateRows:
    case kGtidList:
    case kStartEncryption:
      return Irrelevant{};
    default:
      return is_ignorable ? EventBody{Irrelevant{}} : Unknown{type};
  }
}

std::string_view without_checksum(std::string_view event) {
  if (event.size() < kEventHeaderBytes + kChecksumBytes)
    throw BrokenLog("an event has no checksum");
  const std::string_view checked = event.substr(0, event.size() - kChecksumBytes);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size()) !=
      little_endian(event.substr(checked.size()))) {
    throw BrokenLog("an event of the binary log fails its checksum");
  }
  return checked;
}

}  // namespace

std::size_t event_size(std::string_view header) {
  Bytes fields(header);
  fields.take(9);
  return fields.integer(4);
}

LogEvent Decoder::decode(std::string_view event) {
  constexpr std::uint64_t kIgnorable = 0x80;
  Bytes header(Bytes(event).take(kEventHeaderBytes));
  if (event_size(event) != event.size()) throw BrokenLog("an event is not the size that it says");
  header.take(4);  // The time.
  const int type = header.byte();
  header.take(8);  // The server and the size.
  const auto end = static_cast<std::uint32_t>(header.integer(4));
  const bool is_ignorable = (header.integer(2) & kIgnorable) != 0;

  // It ends with the algorithm, and room for a checksum whichever that is.
  if (type == kFormatDescription) has_checksums_ = event[event.size() - kChecksumBytes - 1] == 1;
  if (has_checksums_) event = without_checksum(event);
  return {end, read_body(type, Bytes(event.substr(kEventHeaderBytes)), is_ignorable)};
}

}  // namespace leasehold::follow::mysql
