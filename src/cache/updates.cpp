// Writes that build on the old value.

#include "base/overloaded.h"
#include "cache/guarding.h"
#include "cache/operations.h"
#include "cache/tracing.h"
#include "cache/writing.h"

namespace leasehold::cache {
namespace {

std::optional<Stored> create(const Call& call, const Value& value, const Metadata& metadata,
                             store::Origin origin = store::Origin::plain) {
  return write(call, value, attributes_of(metadata, origin), Author::writer, Intent::change);
}

// Changing part of a marked value does not make the rest of it current.
std::optional<Stored> rewrite(const Call& call, const Value& value, store::Attributes attributes) {
  if (attributes.state == store::State::current || attributes.stale_since == kNever) {
    attributes.state = store::State::current;
    return write(call, value, attributes, Author::writer, Intent::change);
  }
  attributes.state = store::State::marked;
  const std::optional<Stored> stored = put_item(call, value, attributes, Author::writer);
  leave_unwritten(call, Intent::change);
  if (stored) call.shard.leases.publish(call.key, stored->cas, call.lease_context());
  return stored;
}

bool conflicts(const Call& call, const Found& found, std::optional<std::uint64_t> expected_cas) {
  return expected_cas && *expected_cas != call.shard.cas_of(found.attributes);
}

Adjust::Answer adjusted(const std::optional<Stored>& stored, std::optional<Instant> earlier) {
  if (stored) return Adjusted{*stored, earlier};
  return NoMemory{};
}

}  // namespace

Original read_original(Call& call, const Extend& request) {
  const Found found = call.find();
  if (!is_visible(found, request.visibility)) return {};
  return {found.attributes.sequence, call.store().read(found.item, call.context.scratch.data())};
}

std::optional<Extend::Answer> store_joined(Call& call, const Extend& request,
                                           const Original& original, const Joined& joined) {
  Found found = call.find();
  const bool present = is_visible(found, request.visibility);
  if ((present ? found.attributes.sequence : 0) != original.sequence) return std::nullopt;
  call.count(Counter::cmd_set);
  const SpentMiss spent{call};
  if (present) trace_update(call);
  const auto give_up = [&](auto why) {
    leave_unwritten(call, Intent::change);
    return Extend::Answer{why};
  };
  if (!present && !request.if_absent) return give_up(NotStored{});
  if (present && conflicts(call, found, request.expected_cas)) return Conflict{};
  const auto store_value = [&](const Value& value) {
    found.attributes.chosen_cas = request.chosen_cas;
    found.attributes.origin = origin_of_replacement(found);
    return stored_or_no_memory<Extend::Answer>(present ? rewrite(call, value, found.attributes)
                                                       : create(call, value, *request.if_absent));
  };
  return std::visit(Overloaded{store_value, give_up}, joined);
}

Adjust::Answer run(Call& call, const Adjust& request) {
  const SpentMiss spent{call};
  trace_arithmetic(call);
  const Found found = call.find();
  const bool up = request.direction == Adjust::Direction::up;
  if (!is_visible(found, request.visibility)) {
    if (const auto& initial = request.if_absent) {
      return adjusted(
          create(call, {.tail = initial->value}, initial->metadata, store::Origin::counter),
          std::nullopt);
    }
    call.count(up ? Counter::incr_misses : Counter::decr_misses);
    leave_unwritten(call, Intent::change);
    return NotFound{};
  }
  // An empty value is no counter, whatever its CAS value.
  if (found.item.value_bytes() != 0 && conflicts(call, found, request.expected_cas)) {
    return Conflict{};
  }
  const std::optional<std::string_view> number =
      request.arithmetic(call.store().read(found.item, call.context.scratch.data()));
  if (!number) {
    leave_unwritten(call, Intent::change);
    return NotNumeric{};
  }
  call.count(up ? Counter::incr_hits : Counter::decr_hits);
  call.store().note_read(found.item, call.now());
  store::Attributes attributes = found.attributes;
  attributes.expires_at = request.new_expiry.value_or(attributes.expires_at);
  attributes.chosen_cas = request.chosen_cas;
  attributes.origin = store::Origin::counter;
  return adjusted(rewrite(call, {.tail = *number}, attributes), found.attributes.expires_at);
}

}  // namespace leasehold::cache
