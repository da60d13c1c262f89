#pragma once

#include <algorithm>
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

  // Never 0.
  [[nodiscard]] static std::uint16_t fingerprint_of(std::uint64_t hash) {
    return std::max<std::uint16_t>(static_cast<std::uint16_t>(hash >> 40), 1);
  }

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
  static constexpr std::size_t kOwnRows = 128;  // So that a few keys do not cost a whole page.

  [[nodiscard]] Row& row(std::size_t number);
  [[nodiscard]] Row& row_of(std::uint64_t hash);
  void add_row();
  void keep_rows(std::size_t rows);

  Arena& arena_;
  std::vector<SegmentId> pages_;
  std::size_t rows_ = 0;
  std::array<Row, kOwnRows> first_rows_{};
};

}  // namespace leasehold::store
