#include "follow/mysql/position.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/parse.h"
#include "follow/mysql/bytes.h"

namespace leasehold::follow::mysql {
namespace {

[[noreturn]] void refuse_gtid_set() { throw source::Error("gtid_executed has an unknown form"); }

std::string uuid_bytes(std::string text) {
  std::erase(text, '-');
  if (text.size() != 2 * Gtid::kUuidBytes) refuse_gtid_set();
  std::string bytes;
  for (const char* pair = text.data(); bytes.size() < Gtid::kUuidBytes; pair += 2) {
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) refuse_gtid_set();
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

std::uint64_t LogPosition::rank() const {
  constexpr int kOffsetBits = 33;  // A file's number has 31.
  const auto number =
      parse_number<std::uint64_t>(std::string_view(file).substr(file.rfind('.') + 1));
  return number.value_or(0) << kOffsetBits |
         std::min(offset, (std::uint64_t{1} << kOffsetBits) - 1);
}

// `UUID:1-5:7:tag:1-3, UUID:...`, where a tag holds for the ranges after it.
GtidSet GtidSet::parse(std::string_view text) {
  GtidSet set;
  std::istringstream sources{std::string(text)};
  for (std::string list; std::getline(sources >> std::ws, list, ',');) {
    std::istringstream parts(list);
    std::string part;
    std::getline(parts, part, ':');
    Gtid::Source source{uuid_bytes(part)};
    while (std::getline(parts, part, ':')) {
      const std::size_t dash = part.find('-');
      const auto first = parse_number<std::uint64_t>(part.substr(0, dash));
      const auto last = parse_number<std::uint64_t>(part.substr(dash + 1));
      if (first && last) {
        set.ranges_[source][*first] = *last;
      } else {
        source.tag = part;
      }
    }
  }
  return set;
}

bool GtidSet::contains(const Gtid& gtid) const {
  const auto source = ranges_.find(gtid.source);
  if (source == ranges_.end()) return false;
  const auto after = source->second.upper_bound(gtid.number);
  return after != source->second.begin() && gtid.number <= std::prev(after)->second;
}

// Servers before 8.3 know only the form without tags.
std::string GtidSet::encode() const {
  const bool has_tags =
      std::ranges::any_of(ranges_, [](const auto& each) { return !each.first.tag.empty(); });
  constexpr std::uint64_t kTaggedForm = 0x01000000'00000001;
  std::string bytes;
  append_little_endian(bytes, has_tags ? kTaggedForm | ranges_.size() << 8 : ranges_.size(), 8);
  for (const auto& [source, ranges] : ranges_) {
    bytes += source.uuid;
    if (has_tags) bytes += static_cast<char>(source.tag.size() << 1) + source.tag;
    append_little_endian(bytes, ranges.size(), 8);
    for (const auto& [first, last] : ranges) {
      append_little_endian(bytes, first, 8);
      append_little_endian(bytes, last + 1, 8);
    }
  }
  return bytes;
}

std::string spell_xid(std::int64_t format, std::string_view global, std::string_view branch) {
  return "x'" + to_hex(global) + "',x'" + to_hex(branch) + "'," + std::to_string(format);
}

}  // namespace leasehold::follow::mysql
