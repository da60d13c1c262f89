#pragma once

#include <bitset>
#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>

#include "lease/prefix_lengths.h"

namespace leasehold::lease {

// Any number of groups and prefixes, in a few KiB: a Bloom filter. It never misses a key of theirs.
// With thousands of them it also covers some other keys, if those begin with the same byte as one.
class GroupFilter {
 public:
  // The member is a key of the group, or a prefix of some.
  void add_group(std::string_view name, std::string_view member) {
    if (member.empty()) {
      first_bytes_.set();
    } else {
      first_bytes_.set(static_cast<unsigned char>(member.front()));
    }
    const auto [one, other] = bits_of(name);
    bits_.set(one).set(other);
  }

  void add_prefix(std::string_view prefix) {
    lengths_.add(prefix);
    add_group(prefix, prefix);
  }

  [[nodiscard]] bool may_cover(std::string_view key, std::string_view group) const {
    if (!key.empty() && !first_bytes_[static_cast<unsigned char>(key.front())]) return false;
    bool covered = holds(group);
    lengths_.for_each_candidate(key, [&](std::string_view prefix) { covered |= holds(prefix); });
    return covered;
  }

 private:
  static constexpr std::size_t kBits = std::size_t{1} << 15;

  [[nodiscard]] static std::pair<std::size_t, std::size_t> bits_of(std::string_view text) {
    const std::size_t hash = std::hash<std::string_view>{}(text);
    return {hash % kBits, hash / kBits % kBits};
  }

  [[nodiscard]] bool holds(std::string_view text) const {
    const auto [one, other] = bits_of(text);
    return bits_[one] && bits_[other];
  }

  std::bitset<256> first_bytes_;
  std::bitset<kBits> bits_;
  PrefixLengths lengths_;
};

}  // namespace leasehold::lease
