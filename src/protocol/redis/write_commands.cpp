// Commands that store whole values.

#include "protocol/redis/call.h"
#include "protocol/redis/expiry.h"

namespace leasehold::redis {
namespace {

using Condition = cache::Put::Condition;

struct SetOptions {
  Condition condition = Condition::always;
  std::optional<std::string_view> if_equal;
  bool returns_old = false;
  bool keeps_ttl = false;
  ExpiryOption expiry;
};

// Nothing for a syntax error.
std::optional<SetOptions> parse_set_options(Words words) {
  SetOptions options;
  for (std::size_t position = 3; position < words.size(); ++position) {
    const std::string_view word = words[position];
    if (!options.keeps_ttl && options.expiry.take(words, position)) continue;
    if (is(word, "nx") && options.condition != Condition::if_present && !options.if_equal) {
      options.condition = Condition::if_absent;
    } else if (is(word, "xx") && options.condition != Condition::if_absent && !options.if_equal) {
      options.condition = Condition::if_present;
    } else if (is(word, "ifeq") && options.condition == Condition::always && !options.if_equal &&
               position + 1 < words.size()) {
      options.if_equal = words[++position];
    } else if (is(word, "get")) {
      options.returns_old = true;
    } else if (is(word, "keepttl") && !options.expiry.given()) {
      options.keeps_ttl = true;
    } else {
      return std::nullopt;
    }
  }
  return options;
}

bool put(const Call& call, std::size_t value_position, Instant expires_at,
         Condition condition = Condition::always) {
  const cache::Put request{
      call.arguments.value(value_position), {.expires_at = expires_at}, condition};
  return cache::holds<cache::Stored>(call.ask(call.key(), request));
}

void reply_ok_or_null(const Call& call, bool stored) {
  stored ? call.reply().ok() : call.reply().null();
}

// A SET that depends on the old value, or returns it.
[[gnu::noinline]] void replace_value(const Call& call, const SetOptions& options) {
  Instant expires_at = options.expiry.instant(call);
  if (!call.lock()) return;
  const auto answer =
      call.ask(call.key(), cache::Peek{.with_value = options.returns_old || options.if_equal});
  const auto* const old = std::get_if<cache::Hit>(&answer);
  if (options.returns_old)
    old != nullptr ? call.reply().value(old->entry.value) : call.reply().null();
  if (options.keeps_ttl && old != nullptr) expires_at = old->entry.expires_at;

  bool stored = false;
  const bool may_go_ahead = old != nullptr ? options.condition != Condition::if_absent
                                           : options.condition != Condition::if_present;
  if (options.if_equal) {
    stored = old != nullptr && old->entry.value.equals(*options.if_equal) &&
             put(call, 2, expires_at, Condition::if_present);
  } else if (options.returns_old && may_go_ahead) {
    call.ask(call.key(), cache::ForcedPut{call.arguments.value(2),
                                          {.expires_at = expires_at},
                                          options.condition == Condition::if_absent});
  } else {
    stored = put(call, 2, expires_at, options.condition);
  }
  if (!options.returns_old) reply_ok_or_null(call, stored);
}

void set(Call& call) {
  const std::optional<SetOptions> options = parse_set_options(call.words());
  if (!options) throw CommandError{kSyntaxError};
  if (options->returns_old || options->keeps_ttl || options->if_equal)
    return replace_value(call, *options);
  reply_ok_or_null(call, put(call, 2, options->expiry.instant(call), options->condition));
}

void get_and_set(Call& call) { replace_value(call, {.returns_old = true}); }

void set_if_absent(Call& call) { call.reply().integer(put(call, 2, kNever, Condition::if_absent)); }

template <ExpiryForm kForm>
void set_with_expiry(Call& call) {
  put(call, 3, read_expiry(call, 2, kForm));
  call.reply().ok();
}

void require_pairs(const Call& call) {
  if (call.words().size() % 2 == 0) throw wrong_arity(call.command.name);
}

void put_pairs(const Call& call, bool is_checked_add) {
  call.command.for_each_key(call.words().size(), [&](std::size_t position) {
    call.ask(call.key(position), cache::Put{.value = call.arguments.value(position + 1),
                                            .is_checked_add = is_checked_add});
  });
}

void set_many(Call& call) {
  require_pairs(call);
  if (!call.lock_if_many()) return;
  put_pairs(call, false);
  call.reply().ok();
}

void set_many_if_absent(Call& call) {
  require_pairs(call);
  if (!call.lock()) return;
  for (std::size_t position = 1; position < call.words().size(); position += 2) {
    if (cache::holds<cache::NotStored>(call.ask(call.key(position), cache::CheckAdd{})))
      return call.reply().integer(0);
  }
  put_pairs(call, true);
  call.reply().integer(1);
}

template <cache::Intent kIntent, std::size_t kValueOffset = 1>
KeyUse stores(const Arguments& arguments, std::size_t key) {
  return {.use = cache::Declaration::Use::write,
          .bytes = arguments.value_bytes(key + kValueOffset),
          .if_failed = {.intent = kIntent}};
}
constexpr FindKeyUse kOverwrites = stores<cache::Intent::overwrite>;
constexpr FindKeyUse kAdds = stores<cache::Intent::conditional>;

KeyUse swaps(const Arguments& arguments, std::size_t key) {
  KeyUse use = kOverwrites(arguments, key);
  use.returns_value = true;
  return use;
}

KeyUse use_of_set(const Arguments& arguments, std::size_t key) {
  const std::optional<SetOptions> options = parse_set_options(arguments.words);
  if (!options) return {};
  KeyUse use = options->condition == Condition::if_present
                   ? stores<cache::Intent::change>(arguments, key)
               : options->condition == Condition::if_absent || options->if_equal
                   ? kAdds(arguments, key)
                   : kOverwrites(arguments, key);
  use.returns_value = options->returns_old;
  return use;
}

}  // namespace

std::vector<Command> write_commands() {
  constexpr auto kWrites = Command::kWrites;
  constexpr KeyPositions kPairs{.first = 1, .to_the_end = true, .step = 2, .value_offset = 1};
  constexpr FindKeyUse kOverwritesLater = stores<cache::Intent::overwrite, 2>;
  return {
      {"set", set, -3, kWrites, kKeyAndValue, use_of_set},
      {"setex", set_with_expiry<kSeconds>, 4, kWrites, kKeyAndLaterValue, kOverwritesLater},
      {"psetex", set_with_expiry<kMilliseconds>, 4, kWrites, kKeyAndLaterValue, kOverwritesLater},
      {"setnx", set_if_absent, 3, kWrites, kKeyAndValue, kAdds},
      {"getset", get_and_set, 3, kWrites, kKeyAndValue, swaps},
      {"mset", set_many, -3, kWrites, kPairs, kOverwrites},
      {"msetnx", set_many_if_absent, -3, kWrites, kPairs, kAdds},
  };
}

}  // namespace leasehold::redis
