#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "store/arena.h"

namespace leasehold::store {

// Remembers roughly the last so many keys that left, in two bytes each. It may forget a key early,
// and takes about one unknown key in 8,000 for a known one.
//
// Each row is a short FIFO of fingerprints. Rows are added and dropped by linear hashing.
class Ghosts {
 public:
  explicit Ghosts(Arena& arena) : arena_(arena) {}
  ~Ghosts() { clear(); }
  Ghosts(const Ghosts&) = delete;
  Ghosts& operator=(const Ghosts&) = delete;

  // Also grows a step towards holding `capacity` keys.
  void add(std::uint64_t hash, std::size_t capacity);
  // Whether the key is remembered. It then no longer is.
  [[nodiscard]] bool take(std::uint64_t hash);
  // Shrinks when far above `capacity`.
  void trim(std::size_t capacity);
  void clear() { keep_rows(0); }

  [[nodiscard]] bool empty() const { return rows_ == 0; }
  [[nodiscard]] std::size_t pages() const { return pages_.size(); }

 private:
  static constexpr std::size_t kRowKeys = 8;
  using Row = std::array<std::uint16_t, kRowKeys>;  // Newest first; 0 is no key.
  static constexpr std::size_t kPageRows = kSegmentBytes / sizeof(Row);

  [[nodiscard]] Row& row(std::size_t number) const;
  [[nodiscard]] Row& row_of(std::uint64_t hash) const;
  void add_row();
  void keep_rows(std::size_t rows);

  Arena& arena_;
  std::vector<SegmentId> pages_;
  std::size_t rows_ = 0;
};

}  // namespace leasehold::store
