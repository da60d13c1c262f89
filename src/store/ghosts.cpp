#include "store/ghosts.h"

#include <algorithm>
#include <bit>

namespace leasehold::store {

void Ghosts::add(std::uint64_t hash, std::size_t capacity) {
  if (rows_ * kRowKeys <= capacity) add_row();
  Row& keys = row_of(hash);
  std::shift_right(keys.begin(), keys.end(), 1);
  keys.front() = fingerprint_of(hash);
  if (rows_ == 1 && capacity < kRowKeys) keys[std::max<std::size_t>(capacity, 1)] = 0;
}

bool Ghosts::take(std::uint64_t hash) {
  if (empty()) return false;
  Row& keys = row_of(hash);
  const auto found = std::ranges::find(keys, fingerprint_of(hash));
  if (found == keys.end()) return false;
  *found = 0;
  return true;
}

void Ghosts::trim(std::size_t capacity) {
  const std::size_t wanted = capacity / kRowKeys + 1;
  if (rows_ > wanted + wanted / 4) keep_rows(wanted);
}

Ghosts::Row& Ghosts::row(std::size_t number) {
  if (number < kOwnRows) return first_rows_[number];
  number -= kOwnRows;
  return reinterpret_cast<Row*>(arena_.data(pages_[number / kPageRows]))[number % kPageRows];
}

Ghosts::Row& Ghosts::row_of(std::uint64_t hash) {
  const std::size_t range = std::bit_ceil(rows_);
  const std::size_t number = hash & (range - 1);
  return row(number < rows_ ? number : number - range / 2);
}

// The new row takes over half the keys of an old one. Which half is unknown, so it copies them all.
void Ghosts::add_row() {
  if (rows_ == kOwnRows + pages_.size() * kPageRows) pages_.push_back(arena_.take());
  row(rows_) = empty() ? Row{} : row(rows_ - std::bit_floor(rows_));
  ++rows_;
}

void Ghosts::keep_rows(std::size_t rows) {
  rows_ = rows;
  for (; !pages_.empty() && kOwnRows + (pages_.size() - 1) * kPageRows >= rows; pages_.pop_back()) {
    arena_.give_back(pages_.back());
  }
}

}  // namespace leasehold::store
