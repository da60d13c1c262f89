#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "cache/call.h"
#include "store/attributes.h"

// The steps that all writes share: what a stored value or an invalidation sets off.
namespace leasehold::cache {

enum class Author : std::uint8_t {
  writer,
  filler,  // It had missed the key, so its value says nothing about other fillers' values.
  unproven_filler,
  unknown,  // A writer, unless it fills a miss that the guard knows only approximately.
};

[[nodiscard]] inline store::Attributes attributes_of(const Metadata& metadata,
                                                     store::Origin origin = store::Origin::plain) {
  return {.flags = metadata.flags,
          .expires_at = metadata.expires_at,
          .chosen_cas = metadata.chosen_cas,
          .expiry_limit = metadata.expiry_limit,
          .origin = origin};
}

// Of a value that takes the place of one that is present. An owner who renews a lock still holds
// it.
[[nodiscard]] inline store::Origin origin_of_replacement(const Found& found) {
  using enum store::Origin;
  return found.attributes.origin == claim ? claim : plain;
}

// Stores a current value: parked readers get it, and it overtakes leases and misses. Nothing if
// there was no memory, and then what the intent says has been done instead.
[[nodiscard]] std::optional<Stored> write(const Call& call, const Value& value,
                                          store::Attributes attributes, Author author,
                                          Intent intent);
// Only puts an item in the store. If there is no memory, the key keeps the item that it had.
[[nodiscard]] std::optional<Stored> put_item(const Call& call, const Value& value,
                                             store::Attributes attributes, Author author);
// The answer to a write that is accepted, but leaves no item.
[[nodiscard]] Stored as_if_stored(const Call& call, const Value& value,
                                  store::Attributes attributes);
template <class Answer>
[[nodiscard]] Answer stored_or_no_memory(const std::optional<Stored>& stored) {
  if (stored) return *stored;
  return NoMemory{};
}
// Does what the intent says of a write that stored nothing.
void leave_unwritten(const Call& call, Intent intent);

// Takes the key's value out of service, and announces that.
void invalidate(const Call& call);
// Overtakes the key's leases and misses, and has that repeated if the policy says so.
void announce_invalidation(const Call& call);

// A copy of the value for parked readers.
[[nodiscard]] std::shared_ptr<const lease::Delivery> delivery_of(
    const Call& call, const Value& value, const store::Attributes& attributes);

}  // namespace leasehold::cache
