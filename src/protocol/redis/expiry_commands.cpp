// Commands that change or report a key's expiry.

#include <algorithm>

#include "protocol/redis/call.h"
#include "protocol/redis/expiry.h"

namespace leasehold::redis {
namespace {

constexpr Instant kBeforeNever = kNever - Duration{1};

struct ExpireOptions {
  bool if_none = false;
  bool if_any = false;
  bool if_later = false;
  bool if_earlier = false;
};

ExpireOptions parse_expire_options(Words words) {
  ExpireOptions options;
  for (const std::string_view word : words) {
    bool* const option = is(word, "nx")   ? &options.if_none
                         : is(word, "xx") ? &options.if_any
                         : is(word, "gt") ? &options.if_later
                         : is(word, "lt") ? &options.if_earlier
                                          : nullptr;
    if (option == nullptr) throw CommandError{"ERR Unsupported option " + excerpt(word)};
    *option = true;
  }
  if (options.if_none && (options.if_any || options.if_later || options.if_earlier)) {
    throw CommandError{"ERR NX and XX, GT or LT options at the same time are not compatible"};
  }
  if (options.if_later && options.if_earlier) {
    throw CommandError{"ERR GT and LT options at the same time are not compatible"};
  }
  return options;
}

void touch_if(const Call& call, const cache::TouchIf& request) {
  call.reply().integer(cache::holds<cache::Touched>(call.ask(call.key(), request)));
}

template <ExpiryForm kForm>
void expire(Call& call) {
  const ExpireOptions options = parse_expire_options(call.words().subspan(3));
  cache::TouchIf request{to_instant(call, call.integer(2), kForm)};
  if (options.if_none) request.earliest = kNever;
  if (options.if_earlier) request.earliest = request.expires_at + Duration{1};
  if (options.if_any) request.latest = kBeforeNever;
  if (options.if_later) request.latest = request.expires_at - Duration{1};
  touch_if(call, request);
}

void persist(Call& call) { touch_if(call, {.expires_at = kNever, .latest = kBeforeNever}); }

template <ExpiryForm kForm>
void report_expiry(Call& call) {
  const auto answer = call.ask(call.key(), cache::Describe{});
  const auto* const item = std::get_if<cache::Description>(&answer);
  if (item == nullptr) return call.reply().integer(-2);
  if (item->expires_at == kNever) return call.reply().integer(-1);
  const Duration time =
      item->expires_at - call.now().at + (kForm.is_unix_time ? call.now().unix_time : Duration{});
  call.reply().integer((time.count() + kForm.unit_ms / 2) / kForm.unit_ms);
}

KeyUse touches(const Arguments& /*arguments*/, std::size_t /*key*/) {
  return {.use = cache::Declaration::Use::touch};
}

}  // namespace

std::vector<Command> expiry_commands() {
  constexpr auto kWrites = Command::kWrites;
  return {
      {"expire", expire<kSeconds>, -3, kWrites, kOneKey, touches},
      {"pexpire", expire<kMilliseconds>, -3, kWrites, kOneKey, touches},
      {"expireat", expire<kUnixSeconds>, -3, kWrites, kOneKey, touches},
      {"pexpireat", expire<kUnixMilliseconds>, -3, kWrites, kOneKey, touches},
      {"persist", persist, 2, kWrites, kOneKey, touches},
      {"ttl", report_expiry<kSeconds>, 2, 0, kOneKey, stores_nothing},
      {"pttl", report_expiry<kMilliseconds>, 2, 0, kOneKey, stores_nothing},
      {"expiretime", report_expiry<kUnixSeconds>, 2, 0, kOneKey, stores_nothing},
      {"pexpiretime", report_expiry<kUnixMilliseconds>, 2, 0, kOneKey, stores_nothing},
  };
}

}  // namespace leasehold::redis
