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
  // Field by field: moving the whole Value stalls on the stores that have just built it.
  auto [shared, tail] = items().read(found.item, context_.scratch.data());
  if (shared) result_.value.shared = shard_.transfers.lend(shared);
  result_.value.tail = {context_.scratch.data(), tail.size()};
  if (command_.dialect != Dialect::classic) {
    result_.fetched = found.item.fetched();
    result_.idle_s = found.item.idle_seconds(now());
  }
}

std::shared_ptr<const lease::Delivery> Operation::delivery_of(const Value& value,
                                                              const store::Attributes& attributes) {
  return std::make_shared<lease::Delivery>(
      lease::Delivery{value.shared ? shard_.transfers.lend(value.shared) : nullptr,
                      std::string{value.tail}, attributes.flags, attributes.expires_at});
}

}  // namespace leasehold::cache
