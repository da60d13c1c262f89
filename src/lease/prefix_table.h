#pragma once

#include <array>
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

  [[nodiscard]] Entry* find(std::string_view prefix) const {
    return entries_.find(hasher_(prefix));
  }

  // The prefix must be absent, and not empty.
  Entry& add(std::string_view prefix, State state) {
    lengths_.add(prefix);
    return entries_.add(hasher_(prefix), std::move(state));
  }

  void erase(Entry& entry) {
    lengths_.remove(entry.key().text);
    entries_.erase(entry);
  }

  template <class Visit>
  void for_each_prefix_of(std::string_view key, Visit visit) const {
    lengths_.for_each_candidate(key, [&](std::string_view beginning) {
      if (const Entry* entry = find(beginning)) visit(*entry);
    });
  }

  // Fetches what looking up these keys will read, so that the cache misses overlap.
  void prefetch(std::span<const Key> keys) const {
    std::array<const void*, 64> hints;
    std::size_t count = 0;
    for (const Key& key : keys) {
      lengths_.for_each_candidate(key.text, [&](std::string_view beginning) {
        if (count < hints.size()) hints[count++] = entries_.hint(hasher_(beginning).hash);
      });
    }
    for (const void* hint : std::span{hints}.first(count)) leasehold::prefetch(hint);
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
