#include "cache/operation.h"

#include <string>

namespace leasehold::cache {

std::optional<Operation::SpentMiss> Operation::close(const lease::Miss& miss) {
  return SpentMiss{miss, shard_.guard.close(miss)};
}

void Operation::settle_guard() { shard_.guard.settle(key_.hash, turn()); }

void Operation::remember_miss(const lease::Miss& miss) {
  caller_.displaced_ = caller_.misses_.add(miss, shard_.older_misses);
}

std::int64_t Operation::ttl_s(Instant expires_at) const {
  if (expires_at == kNever) return -1;
  return std::max<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(expires_at - now()).count(),
                                0);
}

Operation::Expiries Operation::follow_ttl_flags(std::optional<Instant> before) const {
  Expiries expiries{.stored = before.value_or(kNever)};
  for (const char flag : command_.ttl_flags) {
    if (flag == 'N' && !before) expiries.stored = shard_.now.expiry(*command_.vivify);
    if (flag == 'T' && command_.exptime) expiries.stored = shard_.now.expiry(*command_.exptime);
    if (flag == 'R') expiries.judged = expiries.stored;
    if (flag == 't') expiries.reported = expiries.stored;
  }
  return expiries;
}

void Operation::describe(const store::Attributes& attributes) {
  result_.status = Status::ok;
  result_.flags = attributes.flags;
  result_.cas = shard_.cas_of(attributes);
  result_.ttl_s = ttl_s(attributes.expires_at);
}

void Operation::read_value(const Found& found) {
  describe(found.attributes);
  if (found.item.large()) [[unlikely]] {
    read_large_value(found);
  } else {
    result_.value.tail = items().read_tail(found.item, context_.scratch.data());
  }
  if (command_.dialect != Dialect::classic) {
    result_.fetched = found.item.fetched();
    result_.idle_s = found.item.idle_seconds(now());
  }
}

[[gnu::noinline]] void Operation::read_large_value(const Found& found) {
  result_.value = command_.omits_value ? items().read(found.item, context_.scratch.data())
                                       : Value{lend(found, false)};
}

[[gnu::noinline]] Transfers::Shared Operation::lend(const Found& found, bool may_wait) {
  if (Transfers::Shared lent = items().shared(found.item)->lent.lock()) return lent;
  const Value value = items().read(found.item, context_.scratch.data());
  Transfers::Shared lent = may_wait ? shard_.transfers.lend(value, caller_.ticket_, context_)
                                    : shard_.transfers.lend(value);
  if (!lent) {
    result_.status = Status::deferred;
    result_.resume_at = now() + caller_.ticket_.retry_after();
  }
  return lent;
}

std::shared_ptr<const lease::Delivery> Operation::delivery_of(const Value& value,
                                                              const store::Attributes& attributes) {
  auto delivery = std::make_shared<lease::Delivery>(
      lease::Delivery{.flags = attributes.flags, .expires_at = attributes.expires_at});
  if (value.shared) {
    delivery->shared = shard_.transfers.lend(value);
  } else {
    delivery->tail = value.tail;
  }
  return delivery;
}

}  // namespace leasehold::cache
