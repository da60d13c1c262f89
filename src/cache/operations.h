#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "cache/call.h"
#include "cache/requests.h"

// The meaning of each request. These run under the lock of the key's shard, once Cache or
// Transaction has made room and put any large value in the cache's memory.
namespace leasehold::cache {

// plain_reads.cpp
[[nodiscard]] Get::Answer run(Call& call, const Get& request);
[[nodiscard]] Peek::Answer run(Call& call, const Peek& request);
[[nodiscard]] Describe::Answer run(Call& call, const Describe& request);
[[nodiscard]] Touch::Answer run(Call& call, const Touch& request);
[[nodiscard]] TouchIf::Answer run(Call& call, const TouchIf& request);
// leased_reads.cpp
[[nodiscard]] LeaseGet::Answer run(Call& call, const LeaseGet& request);
// public_leases.cpp
[[nodiscard]] PublicLeaseGet::Answer run(Call& call, const PublicLeaseGet& request);
// fills.cpp
[[nodiscard]] Fill::Answer run(Call& call, const Fill& request);
[[nodiscard]] Release::Answer run(Call& call, const Release& request);
// writes.cpp
[[nodiscard]] Put::Answer run(Call& call, const Put& request);
[[nodiscard]] ForcedPut::Answer run(Call& call, const ForcedPut& request);
[[nodiscard]] CheckAdd::Answer run(Call& call, const CheckAdd& request);
[[nodiscard]] CompareAndSet::Answer run(Call& call, const CompareAndSet& request);
FailedWrite::Answer run(Call& call, const FailedWrite& request);
// removals.cpp
[[nodiscard]] Remove::Answer run(Call& call, const Remove& request);
// updates.cpp
[[nodiscard]] Adjust::Answer run(Call& call, const Adjust& request);

// An Extend takes two steps, so that a large value can be copied between them without the lock.
struct Original {
  std::uint64_t sequence = 0;  // Of the item; 0 for none.
  Value value;
};
using Joined = std::variant<Value, TooLarge, NoMemory>;
[[nodiscard]] Original read_original(Call& call, const Extend& request);
// Nothing, with nothing done, if the item is no longer the original.
[[nodiscard]] std::optional<Extend::Answer> store_joined(Call& call, const Extend& request,
                                                         const Original& original,
                                                         const Joined& joined);

// What a write comes to if there is no room for its value.
[[nodiscard]] FailedWrite without_memory(const Put& request);
[[nodiscard]] FailedWrite without_memory(const ForcedPut& request);
[[nodiscard]] FailedWrite without_memory(const CompareAndSet& request);
[[nodiscard]] FailedWrite without_memory(const Fill& request);

// The requests that carry a whole value.
template <class Request>
concept StoresValue = requires(const Request& request) { without_memory(request); };

// Of the others, those that room is made for.
[[nodiscard]] constexpr bool may_add_item(const auto& /*request*/) { return false; }
[[nodiscard]] constexpr bool may_add_item(const Adjust& /*request*/) { return true; }
[[nodiscard]] constexpr bool may_add_item(const PublicLeaseGet& request) {
  return request.placeholder.has_value();
}

}  // namespace leasehold::cache
