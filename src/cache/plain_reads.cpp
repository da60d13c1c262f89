// Reads that take no lease.

#include <utility>

#include "cache/operations.h"
#include "cache/parking.h"
#include "cache/reading.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

Get::Answer answer_hit(const Call& call, const Found& found, const Get& request) {
  Entry entry = use_entry(call, found, request.options);
  count_hit(call, request.options);
  if (!apply_new_expiry(call, found, request.options, entry)) return NoMemory{};
  return Hit{std::move(entry)};
}

}  // namespace

[[gnu::flatten]] Get::Answer run(Call& call, const Get& request) {
  if (call.caller.parked) return resume_behind_miss(call, request, answer_hit);
  const Found found = call.find();
  if (found.current()) {
    if (const auto deferred = borrow_value(call, found, request.options)) return *deferred;
  }
  const SpentMiss spent{call};
  if (found.current()) return answer_hit(call, found, request);
  note_absence(call);
  if (const auto parked = miss_plainly(call, found, request.options, spent)) return *parked;
  return Miss{};
}

Peek::Answer run(Call& call, const Peek& request) {
  const Found found = call.find();
  if (!found.current()) return Miss{};
  const ReadOptions options{.with_value = request.with_value, .with_usage = true};
  if (const auto deferred = borrow_value(call, found, options)) return *deferred;
  Entry entry = read_entry(call, found, options);
  if (request.counts_as_use) call.store().note_read(found.item, call.now());
  return Hit{std::move(entry)};
}

Describe::Answer run(Call& call, const Describe& request) {
  const Found found = call.find();
  if (!found.current()) return NotFound{};
  if (request.counts_as_use) call.store().note_read(found.item, call.now());
  return Description{found.item.value_bytes(), found.item.total_bytes(), found.attributes.flags,
                     found.attributes.expires_at, found.attributes.expiry_limit};
}

Touch::Answer run(Call& call, const Touch& request) {
  const Found found = call.find();
  call.count(found.current() ? Counter::touch_hits : Counter::touch_misses);
  if (!found.current()) {
    if (request.expires_at <= call.now()) invalidate(call);
    return NotFound{};
  }
  call.store().note_read(found.item, call.now());
  const std::optional<Instant> expires_at = change_expiry(call, found, request.expires_at);
  if (!expires_at) return NoMemory{};
  return Touched{found.attributes.flags, call.shard.cas_of(found.attributes), *expires_at};
}

TouchIf::Answer run(Call& call, const TouchIf& request) {
  const Found found = call.find();
  const Instant expiry = found.attributes.expires_at;
  if (found.current() && (expiry < request.earliest || expiry > request.latest)) return NotStored{};
  return std::visit([](const auto& answer) { return TouchIf::Answer{answer}; },
                    run(call, Touch{request.expires_at}));
}

}  // namespace leasehold::cache
