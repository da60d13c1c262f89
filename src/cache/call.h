#pragma once

#include "cache/caller.h"
#include "cache/context.h"
#include "cache/requests.h"
#include "cache/shard.h"

namespace leasehold::cache {

// One request at work on one key. It lives only while the shard's lock is held.
struct Call {
  Shard& shard;
  Caller& caller;
  const Key& key;
  Context& context;
  bool may_wait = true;      // False inside a Transaction: never Parked or Deferred.
  Transfers::Shared loan{};  // Of a large value that it is about to answer with.
  mutable const PrefixPolicy* matched_rule = nullptr;

  [[nodiscard]] Instant now() const { return shard.now.at; }
  [[nodiscard]] const PrefixPolicy& rule() const {
    if (matched_rule == nullptr) matched_rule = &shard.policies->match(key.text);
    return *matched_rule;
  }
  [[nodiscard]] const Policy& policy() const { return rule().policy; }
  [[nodiscard]] store::Store& store() const { return shard.items.store(); }
  [[nodiscard]] Found find() const { return shard.find(key); }
  [[nodiscard]] lease::CallContext lease_context() const {
    return shard.lease_context(context, caller.id, &caller.address);
  }

  void count(Counter counter) const { shard.statistics.count(counter); }
  [[nodiscard]] PrefixReport& group() const { return shard.statistics.group(key.text, rule()); }
};

[[nodiscard]] inline bool is_visible(const Found& found, Visibility visibility) {
  return found.current() || (visibility == Visibility::provisional_too && found.provisional());
}

}  // namespace leasehold::cache
