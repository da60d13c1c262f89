// Writes that carry no token, and what every stored value sets off.

#include <algorithm>
#include <charconv>

#include "base/parse.h"
#include "cache/operation.h"

namespace leasehold::cache {
namespace {

// As memcached reads a counter: it may be padded with white space, and have a plus sign.
std::optional<std::uint64_t> parse_counter(const Value& value) {
  constexpr std::string_view kPadding{" \t\n\v\f\r\0", 7};
  std::string_view text = value.shared ? value.shared->pieces.front() : value.tail;
  text.remove_prefix(std::min(text.find_first_not_of(kPadding.substr(0, 6)), text.size()));
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_number<std::uint64_t>(text.substr(0, text.find_first_of(kPadding)));
}

}  // namespace

store::Attributes Operation::new_attributes() const {
  return {.flags = command_.flags.value_or(0),
          .expires_at = command_.exptime ? shard_.now.expiry(*command_.exptime) : kNever};
}

void Operation::answer_as_if_stored(const Value& value, store::Attributes& attributes) {
  attributes.sequence = shard_.sequence.next();
  attributes.chosen_cas = command_.new_cas;
  describe(attributes);
  result_.number = value.size();
}

bool Operation::put(const Value& value, store::Attributes& attributes, Author author) {
  answer_as_if_stored(value, attributes);
  const auto origin = author == Author::filler ? store::Origin::miss : store::Origin::unknown;
  if (!items().put(key_, items().find(key_), attributes, value, now(), origin)) {
    count(Counter::store_no_memory);
    result_.status = Status::out_of_memory;
    return false;
  }
  count(Counter::total_items);
  std::ignore = shard_.shelf.vanished().take(key_.hash);
  return true;
}

void Operation::write(const Value& value, store::Attributes attributes, Author author) {
  if (attributes.expires_at <= now()) {
    answer_as_if_stored(value, attributes);
    invalidate(shard_.find(key_));
    shard_.shelf.vanished().add(key_.hash, Counter::get_expired, now());
    return;
  }
  if (const Policy& rules = policy();
      rules.guard == GuardMode::pooled && shard_.guard.is_suspect(key_, now())) {
    attributes.expiry_limit = std::min(attributes.expiry_limit, now() + rules.guard_ttl);
  }
  if (attributes.expiry_limit < attributes.expires_at) {
    attributes.expires_at = attributes.expiry_limit;
    count(Counter::guard_short_lived);
  }
  if (!put(value, attributes, author)) return leave_unwritten(Status::out_of_memory);
  std::shared_ptr<const lease::Delivery> delivery;
  if (shard_.parked_readers > 0 &&
      (shard_.leases.has_waiters(key_) || shard_.guard.has_waiters(key_))) {
    delivery = delivery_of(value, attributes);
    shard_.leases.deliver(key_, delivery, lease::kEveryone, turn());
  }
  shard_.leases.overtake(key_, lease::Cause::newer_value, turn());
  shard_.guard.note_stored(key_, delivery, *shard_.policies, turn());
  if (author != Author::filler) shard_.guard.overtake(key_, author == Author::unknown, turn());
}

// Changing part of a marked value does not make the rest of it current.
void Operation::rewrite(const Value& value, store::Attributes attributes) {
  if (attributes.state == store::State::current || attributes.stale_since == kNever) {
    attributes.state = store::State::current;
    write(value, attributes, Author::writer);
    return;
  }
  attributes.state = store::State::marked;
  const bool stored = put(value, attributes, Author::writer);
  wrote_nothing(result_.status);
  if (stored) shard_.leases.share(key_, result_.cas, turn());
}

// The writer meant to change the key, so what fillers have read may be old.
void Operation::wrote_nothing(Status why) {
  result_.status = why;
  shard_.leases.overtake(key_, lease::Cause::invalidation, turn());
  shard_.guard.overtake(key_, false, turn());
}

void Operation::save(const Value& value) {
  count(Counter::cmd_set);
  const std::optional<SpentMiss> spent = spend_miss();
  if (command_.cas && command_.op != Op::add) {
    store_with_token(value);
  } else if (command_.op != Op::replace) {
    set_or_add(value, spent);
  } else if (visible(shard_.find(key_))) {
    write(value, new_attributes(), Author::writer);
  } else {
    wrote_nothing(Status::not_stored);
  }
  settle(spent);
}

void Operation::set_or_add(const Value& value, const std::optional<SpentMiss>& spent) {
  const bool add = command_.op == Op::add;
  store::Attributes attributes = new_attributes();
  if (add && (visible(shard_.find(key_)) || guard_stops(spent))) {
    result_.status = Status::not_stored;
    if (policy().guard != GuardMode::off) {
      remember_miss({.hash = key_.hash, .at = now(), .kind = lease::Miss::Kind::refused_add});
    }
  } else if (!add && attributes.expires_at > now() && guard_stops(spent)) {
    // The current value goes too: this may have been a writer's newer one.
    answer_as_if_stored(value, attributes);
    shard_.retire(key_, shard_.find(key_), now());
    shard_.leases.overtake(key_, lease::Cause::invalidation, turn());
  } else {
    write(value, attributes, spent && spent->is_miss() ? Author::filler : Author::unknown);
  }
}

bool Operation::guard_stops(const std::optional<SpentMiss>& spent) {
  if (spent && spent->hindsight.known) {
    if (!spent->hindsight.overtaken) return false;
    const GuardMode mode = policy().guard;
    const bool stops = mode == GuardMode::exclusive;
    if (stops || mode == GuardMode::observe) report_stale_set(*spent, stops);
    return stops;
  }
  const bool presumed = shard_.guard.may_be_overtaken(key_, now()) &&
                        (spent || shard_.guard.may_have_missed(key_, turn())) &&
                        policy().guard == GuardMode::exclusive;
  if (presumed) count(Counter::guard_presumed_stale_sets);
  return presumed;
}

void Operation::report_stale_set(const SpentMiss& spent, bool stopped) {
  const auto unix_time = [&](Instant at) { return shard_.now.unix_time - (now() - at); };
  const lease::Address& invalidator = spent.hindsight.overtaken_by;
  PrefixReport& report = group();
  count(Counter::guard_stale_sets);
  ++report.stale_sets;
  if (stopped) {
    count(Counter::guard_stale_sets_stopped);
    ++report.stale_sets_stopped;
  }
  shard_.ledger.note_incident(context_.incidents.emplace_back(
      Incident{.key = std::string{key_.text},
               .filler = *caller_.address_,
               .invalidator = invalidator ? *invalidator : "",
               .missed_unix = unix_time(spent.miss.at),
               .invalidated_unix = unix_time(spent.hindsight.overtaken_at),
               .set_unix = shard_.now.unix_time,
               .stopped = stopped}));
}

void Operation::fail(Failure failure) {
  const std::optional<SpentMiss> spent = spend_miss();
  if (failure == Failure::too_large) count(Counter::store_too_large);
  if (failure == Failure::no_memory) count(Counter::store_no_memory);
  const Status why = failure == Failure::no_memory ? Status::out_of_memory : Status::too_large;
  result_.status = why;
  if (command_.cas && command_.dialect != Dialect::classic && give_up_lease()) {
    // A fill that cannot be stored changes no value, and lets the next reader try.
  } else if (command_.dialect == Dialect::meta && why == Status::too_large) {
    invalidate(shard_.find(key_));  // As in memcached, whatever the mode.
  } else {
    leave_unwritten(why);
  }
  settle(spent);
}

// Only a command that was to replace whatever is there takes the old value with it.
void Operation::leave_unwritten(Status why) {
  if (command_.op == Op::remove || (command_.op == Op::set && !command_.cas)) {
    invalidate(shard_.find(key_));
  } else if (command_.op != Op::add && command_.op != Op::set) {
    wrote_nothing(why);
  }
}

std::uint64_t Operation::read_for_extending(Value& value) {
  const Found found = shard_.find(key_);
  if (!visible(found)) return 0;
  value = items().read(found.item, context_.scratch.data());
  return found.attributes.sequence;
}

bool Operation::extend(const Joined& joined) {
  const Found found = shard_.find(key_);
  if ((visible(found) ? found.attributes.sequence : 0) != joined.base_sequence) return false;
  count(Counter::cmd_set);
  const std::optional<SpentMiss> spent = spend_miss();
  if (!visible(found) && !command_.vivify) {
    wrote_nothing(Status::not_stored);
  } else if (visible(found) && fails_optional_cas(found)) {
    result_.status = Status::mismatch;
  } else if (joined.status != Status::ok) {
    wrote_nothing(joined.status);
  } else if (visible(found)) {
    rewrite(joined.value, found.attributes);
  } else {
    write(joined.value,
          {.flags = command_.flags.value_or(0), .expires_at = shard_.now.expiry(*command_.vivify)},
          Author::writer);
  }
  settle(spent);
  return true;
}

void Operation::count_up_or_down() {
  const std::optional<SpentMiss> spent = spend_miss();
  const Found found = shard_.find(key_);
  const bool up = command_.op == Op::increment;
  if (!visible(found)) {
    if (command_.vivify) {
      write_number(command_.initial, {});
    } else {
      count(up ? Counter::incr_misses : Counter::decr_misses);
      wrote_nothing(Status::absent);
    }
  } else if (found.item.value_bytes() != 0 && fails_optional_cas(found)) {
    result_.status = Status::mismatch;
  } else if (const auto old = parse_counter(items().read(found.item, context_.scratch.data()))) {
    count(up ? Counter::incr_hits : Counter::decr_hits);
    items().note_read(found.item, now());
    write_number(up ? *old + command_.delta : *old - std::min(*old, command_.delta), found);
  } else {
    wrote_nothing(Status::not_numeric);
  }
  settle(spent);
}

void Operation::write_number(std::uint64_t number, const Found& found) {
  store::Attributes attributes = found.attributes;
  const Expiries expiries =
      follow_ttl_flags(found.item ? std::optional{attributes.expires_at} : std::nullopt);
  attributes.expires_at = expiries.stored;
  char* const digits = context_.scratch.data();
  result_.value.tail = {digits,
                        std::to_chars(digits, digits + context_.scratch.size(), number).ptr};
  rewrite(result_.value, attributes);
  result_.number = number;
  if (expiries.reported != expiries.stored) result_.ttl_s = ttl_s(expiries.reported);
}

// To append and arithmetic, as in memcached, a CAS of 0 means none.
bool Operation::fails_optional_cas(const Found& found) const {
  return command_.cas.value_or(0) != 0 && *command_.cas != shard_.cas_of(found.attributes);
}

}  // namespace leasehold::cache
