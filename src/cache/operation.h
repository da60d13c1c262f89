#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "cache/caller.h"
#include "cache/context.h"
#include "cache/shard.h"
#include "model/command.h"
#include "model/result.h"

namespace leasehold::cache {

// An append or prepend, put together outside the shard's lock.
struct Joined {
  std::uint64_t base_sequence = 0;  // Of the item that it extends; 0 for none.
  Status status = Status::ok;       // Or why there is no value.
  Value value;
};

// One command's meaning, whichever protocol carried it. Its functions run under the shard's
// lock, and answer in `result`.
class Operation {
 public:
  Operation(Shard& shard, Caller& caller, const Command& command, Key key, Context& context,
            Result& result)
      : shard_(shard),
        caller_(caller),
        command_(command),
        key_(key),
        context_(context),
        result_(result) {}

  // reads.cpp
  void get(bool may_park);
  void peek();
  void touch();
  // parking.cpp
  void resume(bool may_park);
  void abandon_parked_read();
  // writes.cpp
  void save(const Value& value);
  void fail(Failure failure);
  // Reads what an append or prepend builds on, and returns its Joined::base_sequence.
  [[nodiscard]] std::uint64_t read_for_extending(Value& value);
  // False, with nothing done, when the item is no longer the one that was extended.
  [[nodiscard]] bool extend(const Joined& joined);
  void count_up_or_down();
  // removals.cpp
  void remove();
  // fills.cpp
  void release();

 private:
  // A filler had missed the key, so its value says nothing about other fillers' values. A `set`
  // or `add` that follows no known miss is a writer's, though it may fill an approximated one.
  enum class Author : std::uint8_t { writer, filler, unknown };

  // The caller's open miss on the key, which a read or write of the key spends.
  struct SpentMiss {
    lease::Miss miss;
    lease::Hindsight hindsight;

    [[nodiscard]] bool is_miss() const { return miss.kind != lease::Miss::Kind::refused_add; }
  };

  // An item's expiry after the command, and where the flags R and t stood.
  struct Expiries {
    Instant stored = kNever;
    Instant judged = kNever;
    Instant reported = kNever;
  };

  // reads.cpp
  [[nodiscard]] bool answers_with_value(const Found& found) const;
  void answer_hit(const Found& found);
  void answer_miss(const Found& found, const std::optional<SpentMiss>& spent, bool may_park);
  void answer_provisional(Found found);
  void answer_plain_miss(const Found& found, const std::optional<SpentMiss>& spent, bool may_park);
  void answer_leased_miss(const Found& found, bool may_park);
  void answer_without_value(const Found& found, const std::optional<lease::Grant>& grant);
  void offer_refresh(const Found& found);
  [[nodiscard]] bool refresh_is_due(const Found& found) const;
  void share_or_claim(const Found& found, lease::Secrecy secrecy, bool may_claim);
  void accept(const lease::Grant& grant);
  void open_miss(lease::Miss::Kind kind);
  void apply_touch(const Found& found);
  void count_read(bool hit);
  void count_spared_query();
  [[nodiscard]] bool acceptable_stale(const Found& found) const;
  [[nodiscard]] lease::Terms terms() const;

  // parking.cpp
  [[nodiscard]] bool park(bool guarded, Duration longest);
  void leave_queue(Caller::ParkedRead& parked);
  void give_back(const lease::Waiter& waiter);
  void answer_parked(const Caller::ParkedRead& parked);
  void answer_delivery(const lease::Delivery& delivery);

  // writes.cpp
  void set_or_add(const Value& value, const std::optional<SpentMiss>& spent);
  // Whether the guard stops this set or add. Counts and reports a stale set either way.
  [[nodiscard]] bool guard_stops(const std::optional<SpentMiss>& spent);
  void report_stale_set(const SpentMiss& spent, bool stopped);
  void write(const Value& value, store::Attributes attributes, Author author);
  void rewrite(const Value& value, store::Attributes attributes);
  void write_number(std::uint64_t number, const Found& found);
  // Both give the attributes their CAS. When put() fails the key keeps the item that it had.
  void answer_as_if_stored(const Value& value, store::Attributes& attributes);
  [[nodiscard]] bool put(const Value& value, store::Attributes& attributes, Author author);
  // What a write that could not be stored does instead.
  void leave_unwritten(Status why);
  void wrote_nothing(Status why);
  [[nodiscard]] store::Attributes new_attributes() const;
  [[nodiscard]] bool fails_optional_cas(const Found& found) const;

  // fills.cpp
  void store_with_token(const Value& value);
  void store_fill(const Value& value);
  // Answers the readers who parked before the tick. False if there were none.
  bool hand_off(const Value& value, const store::Attributes& attributes, std::uint64_t before);
  void refuse(const Value& value, const lease::Verdict& verdict, const Found& found);
  void store_late_as_marked(const Value& value, Instant outdated_at, const Found& found);
  void keep_as_stale_copy(const Value& value, Instant since, const Found& found);
  [[nodiscard]] bool give_up_lease();

  // removals.cpp
  void invalidate(const Found& found);
  void announce_invalidation();
  void mark(const Found& found);

  // operation.cpp
  [[nodiscard]] std::optional<SpentMiss> spend_miss() {
    const std::optional<lease::Miss> miss = caller_.misses_.take(key_.hash);
    return miss ? close(*miss) : std::nullopt;
  }
  [[nodiscard]] std::optional<SpentMiss> close(const lease::Miss& miss);
  void settle(const std::optional<SpentMiss>& spent) {
    if (spent) settle_guard();
  }
  void settle_guard();
  void remember_miss(const lease::Miss& miss);
  void describe(const store::Attributes& attributes);
  void read_value(const Found& found);
  void read_large_value(const Found& found);
  // All of a large value. If it may wait and must, this is null and the result is deferred.
  [[nodiscard]] Transfers::Shared lend(const Found& found, bool may_wait);
  [[nodiscard]] std::int64_t ttl_s(Instant expires_at) const;
  // Takes the expiry before the command, or nothing for an item that the command creates.
  [[nodiscard]] Expiries follow_ttl_flags(std::optional<Instant> before) const;
  [[nodiscard]] std::shared_ptr<const lease::Delivery> delivery_of(
      const Value& value, const store::Attributes& attributes);

  [[nodiscard]] bool visible(const Found& found) const {
    return found.current() || (command_.dialect == Dialect::meta && found.provisional());
  }
  // In Leasehold's dialect or mcrouter's, where a token is told to its holder alone.
  [[nodiscard]] bool asks_for_lease() const {
    return command_.wait_ms || command_.dialect == Dialect::mcrouter;
  }
  [[nodiscard]] Instant now() const { return shard_.now.at; }
  [[nodiscard]] const PrefixPolicy& rule() const { return shard_.policies->match(key_.text); }
  [[nodiscard]] const Policy& policy() const { return rule().policy; }
  [[nodiscard]] PrefixReport& group() { return shard_.ledger.group(key_.text, rule()); }
  [[nodiscard]] store::Store& items() { return shard_.shelf.store(); }
  [[nodiscard]] lease::Turn turn() const {
    return shard_.turn(context_, caller_.id_, &caller_.address_);
  }
  void count(Counter counter) { shard_.ledger.count(counter); }

  Shard& shard_;
  Caller& caller_;
  const Command& command_;
  Key key_;
  Context& context_;
  Result& result_;
};

}  // namespace leasehold::cache
