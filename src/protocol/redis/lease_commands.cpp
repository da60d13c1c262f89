// The LEASE. commands. docs/leases.md has the rules.

#include <string>

#include "base/overloaded.h"
#include "protocol/redis/call.h"
#include "protocol/redis/expiry.h"

namespace leasehold::redis {
namespace {

// The word after an option's name, to which the position moves.
template <class Number>
Number take_number(const Call& call, std::size_t& position) {
  if (++position == call.words().size()) throw CommandError{kSyntaxError};
  if (const auto number = parse_number<Number>(call.word(position))) return *number;
  throw CommandError{kNotAnInteger};
}

Duration take_duration(const Call& call, std::size_t& position) {
  return Duration{take_number<std::uint32_t>(call, position)};
}

std::uint64_t token_of(const Call& call) {
  if (const auto token = parse_number<std::uint64_t>(call.word(2))) return *token;
  throw CommandError{"ERR invalid lease token"};
}

cache::LeaseGet parse_lease_get(const Call& call) {
  cache::LeaseGet request{.options = {.may_park = call.may_park()},
                          .oldest_stale = Duration::zero()};
  bool refreshes = false;
  for (std::size_t position = 2; position < call.words().size(); ++position) {
    const std::string_view option = call.word(position);
    if (is(option, "wait")) {
      request.longest_wait = take_duration(call, position);
    } else if (is(option, "stale")) {
      request.oldest_stale = take_duration(call, position);
    } else if (is(option, "lifetime")) {
      const Duration lifetime = take_duration(call, position);
      if (lifetime > Duration::zero()) request.lifetime = lifetime;
    } else if (is(option, "refresh") && !std::exchange(refreshes, true)) {
      request.refresh_by = call.now().at + take_duration(call, position) - Duration{1};
    } else if (is(option, "renew") && !std::exchange(refreshes, true)) {
      request.refresh_by = cache::kAlwaysRefresh;
    } else {
      throw CommandError{kSyntaxError};
    }
  }
  return request;
}

// Tokens and floors are strings, since they do not fit a JavaScript number.
void reply_to_lease_get(const Reply& reply, std::string_view answer, const cache::Entry* entry,
                        const std::optional<cache::Lease>& lease) {
  reply.array(4);
  reply.bulk(answer);
  entry != nullptr ? reply.value(entry->value) : reply.null();
  lease ? reply.bulk(std::to_string(lease->token)) : reply.null();
  lease && lease->floor ? reply.bulk(std::to_string(*lease->floor)) : reply.null();
}

void lease_get(Call& call) {
  const auto answer = call.ask(call.key(), parse_lease_get(call));
  if (call.must_wait(answer)) return;
  const Reply reply = call.reply();
  std::visit(Overloaded{
                 [&](const cache::Hit& hit) { reply_to_lease_get(reply, "hit", &hit.entry, {}); },
                 [&](const cache::Refresh& hit) {
                   reply_to_lease_get(reply, "hit", &hit.entry, hit.lease);
                 },
                 [&](const cache::Granted& granted) {
                   reply_to_lease_get(reply, "lease", nullptr, granted.lease);
                 },
                 [&](cache::Wait) { reply_to_lease_get(reply, "wait", nullptr, {}); },
                 [&](const cache::Stale& stale) {
                   reply_to_lease_get(reply, "stale", &stale.entry, stale.lease);
                 },
                 // Call has dealt with these.
                 [](cache::NoMemory) {},
                 [](cache::Parked) {},
                 [](cache::Deferred) {},
             },
             answer);
}

void lease_set(Call& call) {
  cache::Fill request{.value = call.arguments.value(3), .token = token_of(call)};
  ExpiryOption expiry;
  for (std::size_t position = 4; position < call.words().size(); ++position) {
    if (is(call.word(position), "version")) {
      request.version = take_number<std::uint64_t>(call, position);
    } else if (!expiry.take(call.words(), position)) {
      throw CommandError{kSyntaxError};
    }
  }
  request.metadata.expires_at = expiry.instant(call);
  call.reply().integer(cache::holds<cache::Stored>(call.ask(call.key(), request)));
}

void lease_release(Call& call) {
  const bool now = call.words().size() == 4 && is(call.word(3), "now");
  if (call.words().size() > 3 && !now) throw CommandError{kSyntaxError};
  const cache::Release request{.token = token_of(call), .paced = !now};
  call.reply().integer(cache::holds<cache::Done>(call.ask(call.key(), request)));
}

void lease_invalidate(Call& call) {
  cache::FillLimits limits;
  for (std::size_t position = 2; position < call.words().size(); ++position) {
    const std::string_view option = call.word(position);
    if (is(option, "version")) {
      limits.floor = take_number<std::uint64_t>(call, position);
    } else if (is(option, "embargo")) {
      limits.embargo = take_duration(call, position);
    } else if (!is(option, "prefix")) {
      throw CommandError{kSyntaxError};
    }
  }
  if (!invalidates_prefix(call)) {
    call.ask(call.key(), cache::Remove{limits});
  } else if (call.word(1).empty()) {
    throw CommandError{"ERR the prefix is empty: to invalidate every key, use FLUSHDB"};
  } else if (call.must_wait(call.ask(call.key(), cache::RemovePrefix{limits}))) {
    return;
  }
  call.reply().ok();
}

KeyUse fills(const Arguments& arguments, std::size_t key) {
  return {.use = cache::Declaration::Use::write,
          .bytes = arguments.value_bytes(key + 2),
          .if_failed = {.token = parse_number<std::uint64_t>(arguments.words[key + 1])}};
}

}  // namespace

bool invalidates_prefix(const Call& call) {
  return call.command.run == lease_invalidate &&
         std::ranges::any_of(call.words().subspan(2),
                             [](std::string_view word) { return is(word, "prefix"); });
}

std::vector<Command> lease_commands() {
  constexpr auto kWrites = Command::kWrites;
  return {
      {"lease.get", lease_get, -2, kWrites, kOneKey, fetches},
      {"lease.set", lease_set, -4, kWrites, kKeyAndLaterValue, fills},
      {"lease.release", lease_release, -3, kWrites, kOneKey, stores_nothing},
      {"lease.invalidate", lease_invalidate, -2, kWrites, kOneKey, stores_nothing},
  };
}

}  // namespace leasehold::redis
