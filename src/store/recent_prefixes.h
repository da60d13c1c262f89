#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "model/key.h"

namespace leasehold::store {

// About the last thousand prefixes that were invalidated, for what keeps no key's text and so can
// be judged only when its key is next seen. Not thread-safe.
class RecentPrefixes {
 public:
  // How many were ever added. It wraps.
  [[nodiscard]] std::uint32_t count() const { return count_; }

  void add(const Key& prefix) {
    if (prefix.text.size() >= lengths_.size()) return;
    lengths_.set(prefix.text.size());
    const std::uint64_t hash = hash_of(prefix.text, prefix.database);
    slots_[hash % slots_.size()] = {fingerprint_of(hash), ++count_};
  }

  // Whether one that was added since count() was `earlier` covers the key.
  [[nodiscard]] bool covers(const Key& key, std::uint32_t earlier) const {
    if (earlier == count_) return false;
    for (std::size_t length = 0; length < std::min(key.text.size() + 1, lengths_.size());
         ++length) {
      if (!lengths_[length]) continue;
      const std::uint64_t hash = hash_of(key.text.substr(0, length), key.database);
      const Slot& slot = slots_[hash % slots_.size()];
      if (slot.fingerprint == fingerprint_of(hash) && count_ - slot.number < count_ - earlier) {
        return true;
      }
    }
    return false;
  }

 private:
  struct Slot {
    std::uint32_t fingerprint = 0;
    std::uint32_t number = 0;
  };

  [[nodiscard]] static std::uint64_t hash_of(std::string_view text, Database database) {
    return std::hash<std::string_view>{}(text) + database;
  }
  [[nodiscard]] static std::uint32_t fingerprint_of(std::uint64_t hash) {
    return static_cast<std::uint32_t>(hash >> 32);
  }

  std::array<Slot, 1024> slots_;
  std::bitset<256> lengths_;
  std::uint32_t count_ = 0;
};

}  // namespace leasehold::store
