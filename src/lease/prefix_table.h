#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <string_view>

#include "lease/key_table.h"
#include "lease/prefix_lengths.h"
#include "model/hasher.h"
#include "model/prefetch.h"

namespace leasehold::lease {

// A State for each of some prefixes, found by the keys that begin with them.
template <class State>
class PrefixTable {
 public:
  using Entry = typename KeyTable<State>::Entry;

  PrefixTable(const Hasher& hasher, std::pmr::memory_resource& memory)
      : hasher_(hasher), entries_(memory) {}

  [[nodiscard]] Entry* find(Key prefix) const { return entries_.find(prefix); }

  // The prefix must be absent.
  Entry& add(Key prefix, State state) {
    lengths_.add(prefix.text);
    return entries_.add(prefix, std::move(state));
  }

  void erase(Entry& entry) {
    lengths_.remove(entry.key().text);
    entries_.erase(entry);
  }

  template <class Visit>
  void for_each_prefix_of(Key key, Visit visit) const {
    lengths_.for_each_candidate(key.text, [&](std::string_view beginning) {
      if (const Entry* entry = find(hasher_(beginning, key.database))) visit(*entry);
    });
  }

  // A bit for each of up to 32 keys that may begin with one of the prefixes. Their cache misses
  // overlap, so this also makes looking them up afterwards cheap.
  [[nodiscard]] std::uint32_t screen(std::span<const Key> keys) const {
    struct Candidate {
      std::uint64_t hash;
      std::uint32_t key_bit;
    };
    std::array<Candidate, 128> candidates;
    std::size_t count = 0;
    std::uint32_t possible = 0;
    for (std::uint32_t bit = 1; const Key& key : keys) {
      lengths_.for_each_candidate(key.text, [&](std::string_view beginning) {
        if (count == candidates.size()) {
          possible |= bit;
          return;
        }
        candidates[count] = {hasher_(beginning, key.database).hash, bit};
        prefetch(entries_.hint(candidates[count++].hash));
      });
      bit <<= 1;
    }
    for (const auto& [hash, bit] : std::span{candidates}.first(count)) {
      if (entries_.may_contain(hash)) possible |= bit;
    }
    return possible;
  }

  // For their order of use. Add and erase only through this class.
  [[nodiscard]] KeyTable<State>& entries() { return entries_; }
  [[nodiscard]] const KeyTable<State>& entries() const { return entries_; }

 private:
  const Hasher& hasher_;
  PrefixLengths lengths_;
  KeyTable<State> entries_;
};

}  // namespace leasehold::lease
