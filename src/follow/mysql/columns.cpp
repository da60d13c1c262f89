#include "follow/mysql/columns.h"

#include <algorithm>
#include <array>

#include "follow/mysql/compression.h"

namespace leasehold::follow::mysql {
namespace {

using Type = Column::Type;

enum TypeCode : std::uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kYear = 13,
  kVarchar = 15,
  kBit = 16,
  kTimestamp2 = 17,
  kDatetime2 = 18,
  kTime2 = 19,
  kCompressedBlob = 140,
  kCompressedVarchar = 141,
  kVector = 242,
  kJson = 245,
  kNewDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kString = 254,
  kGeometry = 255,
};

enum MetadataField : std::uint8_t { kNames = 4, kSetLabels = 5, kEnumLabels = 6 };

std::size_t in_range(std::size_t value, std::size_t least, std::size_t most) {
  if (value < least || value > most) throw BrokenLog("a column has an impossible size");
  return value;
}

std::size_t length_size_for(std::size_t longest) { return longest < 256 ? 1 : 2; }

Column temporal(Type type, std::size_t whole_bytes, Bytes& metadata) {
  const std::size_t scale = in_range(metadata.byte(), 0, 6);
  return {.type = type, .size = whole_bytes + (scale + 1) / 2, .scale = scale};
}

Column blob(Type type, Bytes& metadata) {
  return {.type = type, .length_size = in_range(metadata.byte(), 1, 4)};
}

Column decimal(Bytes& metadata) {
  const std::size_t digits = in_range(metadata.byte(), 1, 65);
  const std::size_t scale = in_range(metadata.byte(), 0, digits);
  return {.type = Type::decimal,
          .size = decimal_bytes(digits - scale) + decimal_bytes(scale),
          .width = digits,
          .scale = scale};
}

Column bits(Bytes& metadata) {
  const bool has_odd_bits = metadata.byte() != 0;
  return {.type = Type::bits, .size = metadata.byte() + std::size_t{has_odd_bits}};
}

// The first byte is the real type, in which a long CHAR inverts two bits to extend its length.
Column string(Bytes& metadata) {
  const std::uint8_t real_type = metadata.byte();
  const std::size_t size = metadata.byte();
  if (real_type == kEnum) return {.type = Type::enumeration, .size = in_range(size, 1, 2)};
  if (real_type == kSet) return {.type = Type::set, .size = in_range(size, 1, 8)};
  const std::size_t width = size | (~real_type & 0x30U) << 4;
  return {.type = Type::fixed_text, .length_size = length_size_for(width), .width = width};
}

Column read_column(std::uint8_t code, Bytes& metadata) {
  switch (code) {
    case kTiny:
      return {Type::integer, 1};
    case kShort:
      return {Type::integer, 2};
    case kInt24:
      return {Type::integer, 3};
    case kLong:
      return {Type::integer, 4};
    case kLongLong:
      return {Type::integer, 8};
    case kFloat:
    case kDouble:
      return {Type::other, metadata.byte()};
    case kNewDecimal:
      return decimal(metadata);
    case kYear:
      return {Type::year, 1};
    case kDate:
      return {Type::date, 3};
    case kTime2:
      return temporal(Type::time, 3, metadata);
    case kDatetime2:
      return temporal(Type::datetime, 5, metadata);
    case kTimestamp2:
      return temporal(Type::timestamp, 4, metadata);
    case kBit:
      return bits(metadata);
    case kString:
      return string(metadata);
    case kVarchar:
    case kCompressedVarchar:
      return {.type = code == kVarchar ? Type::text : Type::other,
              .length_size = length_size_for(metadata.integer(2))};
    case kBlob:
      return blob(Type::text, metadata);
    case kJson:
      return blob(Type::json, metadata);
    case kCompressedBlob:
    case kVector:
    case kGeometry:
      return blob(Type::other, metadata);
    // Among these are the times of MariaDB before 10.1, whose sizes the log does not give.
    default:
      throw BrokenLog("a column has the unknown type " + std::to_string(code));
  }
}

void read_labels(Bytes field, Type type, std::vector<Column>& columns) {
  for (Column& column : columns) {
    if (column.type != type) continue;
    for (std::uint64_t count = field.packed(); count > 0; --count) {
      column.labels.emplace_back(field.packed_text());
    }
  }
}

}  // namespace

std::vector<Column> read_columns(const TableMap& table) {
  Bytes bytes(table.columns);
  const std::string_view codes = bytes.packed_text();
  Bytes metadata(bytes.packed_text());
  std::vector<Column> columns;
  columns.reserve(codes.size());
  for (const unsigned char code : codes) columns.push_back(read_column(code, metadata));
  if (!metadata.empty()) throw BrokenLog("a table map says more of its columns than is known");

  bytes.bitmap(columns.size());  // Which may be NULL.
  while (!bytes.empty()) {
    const std::uint8_t kind = bytes.byte();
    Bytes field(bytes.packed_text());
    if (kind == kSetLabels) read_labels(field, Type::set, columns);
    if (kind == kEnumLabels) read_labels(field, Type::enumeration, columns);
    if (kind != kNames) continue;
    for (Column& column : columns) column.name = field.packed_text();
  }
  return columns;
}

// Nine digits take four bytes.
std::size_t decimal_bytes(std::size_t digits) {
  constexpr std::array<std::size_t, 9> kOfRemainder{0, 1, 1, 2, 2, 3, 3, 4, 4};
  return digits / 9 * 4 + kOfRemainder[digits % 9];
}

RowReader::RowReader(const std::vector<Column>& columns, const RowsEvent& event)
    : columns_(columns),
      event_(event),
      inflated_(event.is_compressed ? inflate(event.images) : ""),
      images_(event.is_compressed ? inflated_ : event.images) {
  if (event.column_count != columns.size()) throw BrokenLog("rows do not fit their table map");
}

bool RowReader::next() {
  const std::size_t left = images_.rest().size();
  if (left == 0) return false;
  if (event_.kind != RowsEvent::Kind::insert) read_image(event_.columns_before, before_);
  if (event_.has_json_diffs) skip_json_options();
  if (event_.kind != RowsEvent::Kind::erase) read_image(event_.columns_after, after_);
  if (images_.rest().size() == left) throw BrokenLog("a row has no columns");
  return true;
}

// A bitmap says which JSON columns hold a difference. That is framed as a whole value is.
void RowReader::skip_json_options() {
  if (images_.packed() != 0)
    images_.bitmap(std::ranges::count(columns_, Type::json, &Column::type));
}

void RowReader::read_image(std::string_view logged, Image& image) {
  std::size_t count = 0;
  for (std::size_t column = 0; column < columns_.size(); ++column) count += bit_at(logged, column);
  const std::string_view nulls = images_.bitmap(count);

  image.assign(columns_.size(), Cell{});
  for (std::size_t column = 0, index = 0; column < columns_.size(); ++column) {
    if (!bit_at(logged, column)) continue;
    const Column& layout = columns_[column];
    image[column] = bit_at(nulls, index++)
                        ? Cell{Cell::State::null}
                        : Cell{Cell::State::present,
                               images_.take(layout.size + images_.integer(layout.length_size))};
  }
}

}  // namespace leasehold::follow::mysql
