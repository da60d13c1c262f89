// Commands that remove, move or describe keys, whatever their values.

#include <array>
#include <numeric>
#include <string>

#include "protocol/redis/call.h"

namespace leasehold::redis {
namespace {

// Answers how many of the keys the request found.
template <class Found, class Request>
void count_found(const Call& call, const Request& request) {
  if (!call.lock_if_many()) return;
  std::size_t found = 0;
  call.command.for_each_key(call.words().size(), [&](std::size_t position) {
    found += cache::holds<Found>(call.ask(call.key(position), request)) ? 1 : 0;
  });
  call.reply().integer(found);
}

void delete_keys(Call& call) { count_found<cache::Done>(call, cache::Remove{}); }
void exists(Call& call) { count_found<cache::Description>(call, cache::Describe{}); }
void touch_keys(Call& call) {
  count_found<cache::Description>(call, cache::Describe{.counts_as_use = true});
}

// With no value there, it is an invalidation like any other.
void delete_by_value(const Call& call, std::string_view value, bool if_equal) {
  if (!call.lock()) return;
  const auto answer = call.ask(call.key(), cache::Peek{});
  const auto* const hit = std::get_if<cache::Hit>(&answer);
  if (hit != nullptr && hit->entry.value.equals(value) != if_equal) return call.reply().integer(0);
  call.reply().integer(cache::holds<cache::Done>(call.ask(call.key(), cache::Remove{})));
}

void delete_if_equal(Call& call) { delete_by_value(call, call.word(2), true); }

void delete_on_condition(Call& call) {
  if (call.words().size() == 2) return delete_keys(call);
  if (call.words().size() != 4) throw wrong_arity(call.command.name);
  if (!is(call.word(2), "ifeq") && !is(call.word(2), "ifne")) {
    throw CommandError{"ERR Invalid condition. Use IFEQ or IFNE"};
  }
  delete_by_value(call, call.word(3), is(call.word(2), "ifeq"));
}

std::optional<cache::Description> describe_key(const Call& call, std::size_t position) {
  const auto answer = call.ask(call.key(position), cache::Describe{});
  if (cache::holds<cache::NotFound>(answer)) return std::nullopt;
  return std::get<cache::Description>(answer);
}

void key_type(Call& call) { call.reply().status(describe_key(call, 1) ? "string" : "none"); }

void value_length(Call& call) {
  call.reply().integer(describe_key(call, 1).value_or(cache::Description{}).value_bytes);
}

void memory_usage(Call& call) {
  for (std::size_t position = 3; position < call.words().size(); position += 2) {
    if (!is(call.word(position), "samples") || position + 1 == call.words().size() ||
        call.integer(position + 1) < 0) {
      throw CommandError{kSyntaxError};
    }
  }
  const std::optional<cache::Description> item = describe_key(call, 2);
  item ? call.reply().integer(item->total_bytes) : call.reply().null();
}

// The value takes its expiry along, and any limit that the guard has put on that.
template <bool kReplaces>
void rename_key(Call& call) {
  if (!call.lock()) return;
  const std::optional<cache::Description> source = describe_key(call, 1);
  if (!source) {
    call.ask(call.key(1), cache::Remove{});
    throw CommandError{"ERR no such key"};
  }
  if (!kReplaces && describe_key(call, 2)) return call.reply().integer(0);
  if (call.word(1) != call.word(2)) {
    const std::string value =
        std::get<cache::Hit>(call.ask(call.key(1), cache::Peek{})).entry.value.to_string();
    const cache::Metadata metadata{.flags = source->flags,
                                   .expires_at = source->expires_at,
                                   .expiry_limit = source->expiry_limit};
    call.ask(call.key(2), cache::ForcedPut{{.tail = value}, metadata});
    call.ask(call.key(1), cache::Remove{});
  }
  kReplaces ? call.reply().ok() : call.reply().integer(1);
}

KeyUse moves(const Arguments& /*arguments*/, std::size_t key) {
  if (key == 1) return {};
  return {.use = cache::Declaration::Use::copy};
}

void database_size(Call& call) {
  if (call.lock())
    call.reply().integer(call.execution.transaction()->database_stats(call.database()).values);
}

void flush_databases(const Call& call, std::span<const Database> databases) {
  const Words options = call.words().subspan(1);
  if (options.size() > 1 ||
      (!options.empty() && !is(options[0], "sync") && !is(options[0], "async"))) {
    throw CommandError{kSyntaxError};
  }
  if (!call.host().options.flush_enabled)
    throw CommandError{"ERR flushing is not allowed: the server runs with -F"};
  if (!call.lock()) return;
  call.execution.transaction()->flush(databases);
  call.reply().ok();
}

void flush_database(Call& call) { flush_databases(call, std::array{call.database()}); }

void flush_all(Call& call) {
  std::array<Database, kDatabases> databases{};
  std::iota(databases.begin(), databases.end(), Database{0});
  flush_databases(call, databases);
}

}  // namespace

std::vector<Command> key_commands() {
  using enum Command::Trait;
  return {
      {"del", delete_keys, -2, kWrites, kManyKeys, stores_nothing},
      {"unlink", delete_keys, -2, kWrites, kManyKeys, stores_nothing},
      {"delifeq", delete_if_equal, 3, kWrites, kOneKey, stores_nothing},
      {"delex", delete_on_condition, -2, kWrites, kOneKey, stores_nothing},
      {"exists", exists, -2, 0, kManyKeys, stores_nothing},
      {"touch", touch_keys, -2, 0, kManyKeys, stores_nothing},
      {"type", key_type, 2, 0, kOneKey, stores_nothing},
      {"strlen", value_length, 2, 0, kOneKey, stores_nothing},
      {"memory", nullptr, -2, kHasSubcommands},
      {"memory|usage", memory_usage, -3, 0, {.first = 2}, stores_nothing},
      {"rename", rename_key<true>, 3, kWrites | kTwoKeys, kOneKey, moves},
      {"renamenx", rename_key<false>, 3, kWrites | kTwoKeys, kOneKey, moves},
      {"dbsize", database_size, 1, kWholeCache},
      {"flushdb", flush_database, -1, kWrites | kWholeCache},
      {"flushall", flush_all, -1, kWrites | kWholeCache},
  };
}

}  // namespace leasehold::redis
