#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/draft.h"
#include "store/store.h"

namespace leasehold::store::testing {

inline constexpr std::size_t kMegabyte = std::size_t{1} << 20;

// Bytes in which any shift or mix-up shows.
inline std::string pattern(std::size_t size, std::size_t seed) {
  static const std::string noise = [] {
    std::string bytes(65521, '\0');
    std::uint64_t state = 1;
    for (char& byte : bytes) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      byte = static_cast<char>(state >> 56);
    }
    return bytes;
  }();
  std::string bytes;
  for (std::size_t from = seed * 7919 % noise.size(); bytes.size() < size; from = 0) {
    bytes.append(noise, from, size - bytes.size());
  }
  return bytes;
}

inline std::string name(std::size_t number, const std::string& prefix = "key:") {
  return prefix + std::to_string(number);
}

// A store with its arena and clock, driven as the cache drives it.
struct Rig {
  explicit Rig(std::size_t limit, bool evict = true, std::size_t ceiling = 256 * kMegabyte)
      : arena(limit, ceiling), store(arena, hasher, age_ratio, forecast, evict) {}

  [[nodiscard]] Item find(const std::string& key) { return store.find(hasher(key)); }

  bool make_available(std::size_t segments) {
    while (arena.available() < static_cast<std::ptrdiff_t>(segments)) {
      if (!store.make_room(now)) return false;
    }
    return true;
  }

  bool set(const std::string& key, const std::string& bytes, const Attributes& attributes = {}) {
    if (bytes.size() <= kMaxTailBytes) {
      return store.put(hasher(key), find(key), attributes, {nullptr, bytes}, now, cause);
    }
    Draft draft{arena, bytes.size()};
    make_available(draft.segments_missing());
    if (!draft.grow(draft.segments_missing())) return false;
    draft.write(bytes);
    return store.put(hasher(key), find(key), attributes, draft.value(), now, cause);
  }

  // Sets the keys from `first` up to `last`, each to its own pattern.
  void fill(std::size_t first, std::size_t last, std::size_t bytes,
            const Attributes& attributes = {}) {
    for (std::size_t n = first; n < last; ++n) set(name(n), pattern(bytes, n), attributes);
  }

  [[nodiscard]] std::string value_of(Item item) {
    return store.read(item, scratch.data()).to_string();
  }

  std::optional<std::string> get(const std::string& key) {
    const Item item = find(key);
    if (!item) return std::nullopt;
    store.note_read(item, now);
    return value_of(item);
  }

  void erase(const std::string& key) {
    if (const Item item = find(key)) store.erase(hasher(key), item);
  }

  bool outdate(const std::string& key) {
    const Item item = find(key);
    if (item) store.make_stale(item, now);
    return static_cast<bool>(item);
  }

  [[nodiscard]] std::size_t present(std::size_t first, std::size_t last) {
    std::size_t count = 0;
    for (std::size_t n = first; n < last; ++n) count += find(name(n)) ? 1 : 0;
    return count;
  }

  bool maintain() {
    return store.maintain(now, [&](Item item) { store.erase(hasher(item.key()), item); });
  }

  void settle() {
    while (maintain()) {
    }
  }

  Arena arena;
  Hasher hasher{7};
  AgeRatio age_ratio{1};
  Forecast forecast{arena};
  Store store;
  Instant now{Duration{1000}};
  WriteCause cause = WriteCause::miss;
  std::vector<char> scratch = std::vector<char>(Arena::segment_bytes());
};

}  // namespace leasehold::store::testing
