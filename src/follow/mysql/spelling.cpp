#include "follow/mysql/spelling.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "follow/mysql/charset.h"

namespace leasehold::follow::mysql {
namespace {

std::string zero_padded(std::string digits, std::size_t width) {
  return digits.insert(0, width - std::min(width, digits.size()), '0');
}

std::string padded(std::uint64_t number, std::size_t width) {
  return zero_padded(std::to_string(number), width);
}

std::string integer_text(std::string_view bytes, bool is_unsigned) {
  const std::uint64_t number = little_endian(bytes);
  if (is_unsigned) return std::to_string(number);
  const std::size_t unused = 64 - 8 * bytes.size();
  return std::to_string(static_cast<std::int64_t>(number << unused) >> unused);
}

// Groups of nine digits count outwards from the point. The first bit is set for a positive number,
// and a negative one has every bit inverted.
std::string decimal_text(const Column& column, std::string bytes) {
  const bool is_negative = (bytes.front() & 0x80) == 0;
  bytes.front() = static_cast<char>(bytes.front() ^ 0x80);
  if (is_negative) std::ranges::transform(bytes, bytes.begin(), std::bit_not<char>());
  Bytes groups(bytes);
  const auto read = [&](std::size_t digits) {
    return digits == 0 ? "" : padded(big_endian(groups.take(decimal_bytes(digits))), digits);
  };
  const std::size_t whole_digits = column.width - column.scale;
  std::string text = "0" + read(whole_digits % 9);
  for (std::size_t group = 0; group < whole_digits / 9; ++group) text += read(9);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  if (column.scale > 0) text += '.';
  for (std::size_t group = 0; group < column.scale / 9; ++group) text += read(9);
  return (is_negative ? "-" : "") + text + read(column.scale % 9);
}

std::string date_text(std::uint64_t year, std::uint64_t month, std::uint64_t day) {
  return padded(year, 4) + '-' + padded(month, 2) + '-' + padded(day, 2);
}

std::string clock_text(std::uint64_t hour, std::uint64_t minute, std::uint64_t second) {
  return padded(hour, 2) + ':' + padded(minute, 2) + ':' + padded(second, 2);
}

std::string clock_text(std::uint64_t bits) {
  return clock_text(bits >> 12, bits >> 6 & 63, bits & 63);
}

std::string utc_text(std::uint64_t seconds) {
  if (seconds == 0) return "0000-00-00 00:00:00";
  const auto time = static_cast<std::time_t>(seconds);
  std::tm parts{};
  gmtime_r(&time, &parts);
  return date_text(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday) + ' ' +
         clock_text(parts.tm_hour, parts.tm_min, parts.tm_sec);
}

// One big-endian number, whose last bytes hold two digits of the fraction each. But for a
// timestamp, zero is at half its range.
std::string temporal_text(const Column& column, std::string_view bytes) {
  const std::uint64_t zero =
      column.type == Column::Type::timestamp ? 0 : std::uint64_t{1} << (8 * bytes.size() - 1);
  const std::uint64_t stored = big_endian(bytes);
  const std::uint64_t magnitude = stored < zero ? zero - stored : stored - zero;
  const std::size_t fraction_bytes = (column.scale + 1) / 2;
  const std::uint64_t whole = magnitude >> 8 * fraction_bytes;

  std::string text = stored < zero ? "-" : "";
  if (column.type == Column::Type::timestamp) {
    text += utc_text(whole);
  } else if (column.type == Column::Type::time) {
    text += clock_text(whole);
  } else {
    const std::uint64_t months = whole >> 22;  // Thirteen to a year, since one may be zero.
    text += date_text(months / 13, months % 13, whole >> 17 & 31) + ' ';
    text += clock_text(whole & 0x1ffff);
  }
  if (column.scale == 0) return text;
  const std::uint64_t fraction = magnitude - (whole << 8 * fraction_bytes);
  return text + '.' + padded(fraction, 2 * fraction_bytes).substr(0, column.scale);
}

std::string uuid_text(std::string_view bytes) {
  std::string text = to_hex(bytes);
  for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

// MariaDB also shortens a single zero group, which inet_ntop spells out.
std::string address_text(int family, std::string_view bytes) {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  std::string text = inet_ntop(family, bytes.data(), buffer.data(), buffer.size());
  const std::size_t zero = (':' + text + ':').find(":0:");
  if (zero == text.npos || text.find("::") != text.npos) return text;
  return text.substr(0, zero - (zero == 0 ? 0 : 1)) +
         "::" + text.substr(std::min(zero + 2, text.size()));
}

Spelling spell_number(std::string text, const Format& format) {
  if (text.size() >= format.zerofill) return {std::move(text)};
  return {zero_padded(text, format.zerofill), text};
}

std::optional<Spelling> spell_text(std::string_view text, const Format& format) {
  std::optional<std::string> converted = to_utf8(text, format.charset);
  if (!converted) return std::nullopt;
  if (*converted == text || is_wide(format.charset)) return Spelling{std::move(*converted)};
  return Spelling{std::move(*converted), std::string(text)};
}

std::optional<Spelling> spell_fixed(const Column& column, const Format& format, std::string bytes) {
  if (!format.charset.empty()) return spell_text(bytes, format);
  bytes.resize(column.width);
  if (format.kind == Format::Kind::plain) return Spelling{std::move(bytes)};
  if (bytes.size() != (format.kind == Format::Kind::inet4 ? 4 : 16)) return std::nullopt;
  if (format.kind == Format::Kind::uuid) return Spelling{uuid_text(bytes)};
  return Spelling{address_text(format.kind == Format::Kind::inet4 ? AF_INET : AF_INET6, bytes)};
}

std::optional<Spelling> spell_enumeration(const Column& column, const Format& format,
                                          std::uint64_t index) {
  if (index > column.labels.size()) return std::nullopt;
  return spell_text(index == 0 ? "" : column.labels[index - 1], format);
}

std::optional<Spelling> spell_set(const Column& column, const Format& format,
                                  std::uint64_t members) {
  Spelling list;
  std::string own;
  for (std::size_t index = 0; members != 0; ++index, members >>= 1) {
    if ((members & 1) == 0) continue;
    const std::optional<Spelling> label = spell_enumeration(column, format, index + 1);
    if (!label) return std::nullopt;
    own += (own.empty() ? "" : ",") + label->other.value_or(label->usual);
    list.usual += (list.usual.empty() ? "" : ",") + label->usual;
  }
  if (own != list.usual) list.other = std::move(own);
  return list;
}

}  // namespace

std::optional<Spelling> spell(const Column& column, const Format& format, std::string_view bytes) {
  if (format.kind == Format::Kind::unspellable) return std::nullopt;
  using enum Column::Type;
  switch (column.type) {
    case integer:
      return spell_number(integer_text(bytes, format.is_unsigned), format);
    case decimal:
      return spell_number(decimal_text(column, std::string(bytes)), format);
    case year: {
      const std::uint64_t since_1900 = little_endian(bytes);
      return Spelling{padded(since_1900 == 0 ? 0 : 1900 + since_1900, 4)};
    }
    case date: {
      const std::uint64_t fields = little_endian(bytes);
      return Spelling{date_text(fields >> 9, fields >> 5 & 15, fields & 31)};
    }
    case time:
    case datetime:
    case timestamp:
      return Spelling{temporal_text(column, bytes)};
    case bits:
      return Spelling{std::string(bytes)};
    case fixed_text:
      return spell_fixed(column, format, std::string(bytes));
    case text:
      return spell_text(bytes, format);
    case enumeration:
      return spell_enumeration(column, format, little_endian(bytes));
    case set:
      return spell_set(column, format, little_endian(bytes));
    case json:
    case other:
      break;
  }
  return std::nullopt;
}

}  // namespace leasehold::follow::mysql
