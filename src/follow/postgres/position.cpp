#include "follow/postgres/position.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>

#include "source/database.h"

namespace leasehold::follow::postgres {
namespace {

std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

}  // namespace

std::uint64_t parse_reported(std::string_view text, int base) {
  std::uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base);
  if (error != std::errc{} || stop != end) {
    throw source::Error("PostgreSQL sent '" + std::string(text) + "' where a number belongs");
  }
  return number;
}

Lsn parse_lsn(std::string_view text) {
  const std::uint64_t high = parse_reported(take_field(text, '/'), 16);
  return high << 32 | parse_reported(text, 16);
}

std::string format_lsn(Lsn position) {
  std::array<char, sizeof "FFFFFFFF/FFFFFFFF"> text{};
  std::snprintf(text.data(), text.size(), "%X/%X", static_cast<std::uint32_t>(position >> 32),
                static_cast<std::uint32_t>(position));
  return text.data();
}

Snapshot::Snapshot(std::string_view text) {
  oldest_running_ = parse_reported(take_field(text, ':'));
  first_unseen_ = parse_reported(take_field(text, ':'));
  while (!text.empty()) running_.push_back(parse_reported(take_field(text, ',')));
}

bool Snapshot::sees(std::uint32_t xid) const {
  const auto distance = static_cast<std::int32_t>(xid - static_cast<std::uint32_t>(first_unseen_));
  return distance < 0 && std::ranges::find(running_, first_unseen_ + distance) == running_.end();
}

}  // namespace leasehold::follow::postgres
