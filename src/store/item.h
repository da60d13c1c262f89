#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "store/attributes.h"
#include "store/record.h"

namespace leasehold::store {

// A view of a stored item, valid until the next call that changes its store (read() does not).
class Item {
 public:
  Item() = default;

  explicit operator bool() const { return static_cast<bool>(record_); }
  [[nodiscard]] std::string_view key() const { return record_.key(); }
  [[nodiscard]] Database database() const { return record_.database(); }
  // For what needs no hash.
  [[nodiscard]] Key unhashed_key() const { return {.text = key(), .database = database()}; }
  [[nodiscard]] Attributes attributes() const { return record_.attributes(); }
  [[nodiscard]] std::size_t value_bytes() const { return record_.value_bytes(); }
  // Whether its value has whole segments, which readers share.
  [[nodiscard]] bool large() const { return record_.has(Record::kShared); }
  [[nodiscard]] std::size_t total_bytes() const { return record_.total_bytes(); }
  // Whether its expiry can change where it lies.
  [[nodiscard]] bool has_room_for_expiry() const { return record_.has(Record::kExpiry); }
  // Read since it was written.
  [[nodiscard]] bool fetched() const { return record_.fetched(); }
  // Since it was read or written; at most a week.
  [[nodiscard]] std::uint32_t idle_seconds(Instant now) const { return record_.idle_seconds(now); }

 private:
  friend class Store;
  explicit Item(Record record) : record_(record) {}

  Record record_;
};

}  // namespace leasehold::store
