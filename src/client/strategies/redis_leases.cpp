// leasehold-server's LEASE. commands.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/parse.h"
#include "client/connections/resp.h"
#include "client/strategies/leases.h"

namespace leasehold::client {
namespace {

std::vector<RedisReply> send_commands(Server& server, std::span<const RedisCommand> commands) {
  std::vector<RedisReply> replies;
  server.use([&](Connection& connection) { replies = call_leasehold(connection, commands); });
  return replies;
}

// Zero is left out.
template <class Span>
void append_time(RedisCommand& command, const char* option, Span time, Span longest) {
  if (time <= Span{0}) return;
  const Milliseconds sent = std::min(time, longest);
  command.insert(command.end(), {option, std::to_string(sent.count())});
}

void append_version(RedisCommand& command, std::optional<std::uint64_t> version) {
  if (version) command.insert(command.end(), {"VERSION", std::to_string(*version)});
}

const std::string& token_of(const Lease& lease) {
  if (parse_number<std::uint64_t>(lease.token)) return lease.token;
  throw std::invalid_argument{"the lease's token did not come from this server"};
}

RedisCommand lease_get(std::string_view key, const ReadOptions& options, Milliseconds max_wait) {
  constexpr Seconds kLongestRefresh = std::chrono::days{30};
  RedisCommand command{"LEASE.GET", std::string{key}};
  append_time(command, "WAIT", max_wait, kLongestWait);
  append_time(command, "STALE", options.accept_stale, kLongestWait);
  append_time<Seconds>(command, "LIFETIME", options.lease_lifetime, std::chrono::days{1});
  append_time(command, "REFRESH", options.refresh_within, kLongestRefresh);
  return command;
}

Answer parse_answer(const Connection& connection, std::string_view word) {
  if (word == "hit") return Answer::hit;
  if (word == "lease") return Answer::lease;
  if (word == "stale") return Answer::stale;
  if (word != "wait") connection.fail("a reply to LEASE.GET has an unknown answer");
  return Answer::wait;
}

Lookup parse_lookup(const Connection& connection, std::string_view key, const redisReply& reply) {
  const auto parts = elements_of(connection, reply);
  if (parts.size() != 4) connection.fail("a reply to LEASE.GET is malformed");
  const auto number_in = [&](const redisReply& part) {
    const auto number = parse_number<std::uint64_t>(text_of(connection, part));
    if (!number) connection.fail("a reply has a malformed number");
    return *number;
  };
  const redisReply& token = *parts[2];
  const redisReply& floor = *parts[3];

  Lookup lookup{parse_answer(connection, text_of(connection, *parts[0]))};
  if (lookup.answer == Answer::hit || lookup.answer == Answer::stale) {
    lookup.value = to_value(unpack_flags(text_of(connection, *parts[1])));
  }
  if (lookup.answer == Answer::lease || token.type != REDIS_REPLY_NIL) {
    lookup.lease = {std::string{key}, std::to_string(number_in(token)),
                    floor.type == REDIS_REPLY_NIL ? 0 : number_in(floor)};
  }
  return lookup;
}

class RedisLeases final : public Scheme {
 public:
  std::vector<Lookup> look_up(Server& server, Keys keys,
                              const ReadOptions& options) const override {
    return ask(server, keys, options, {});
  }

  std::optional<Lookup> park(Server& server, std::string_view key, const ReadOptions& options,
                             Milliseconds max_wait) const override {
    return std::move(ask(server, {&key, 1}, options, max_wait).front());
  }

  std::vector<bool> fill(Server& server, std::span<const Fill> fills) const override {
    std::vector<RedisCommand> commands;
    commands.reserve(fills.size());
    for (const auto& [lease, loaded, ttl] : fills) {
      RedisCommand& command =
          commands.emplace_back(RedisCommand{"LEASE.SET", lease.key, token_of(lease)});
      command.push_back(pack_flags(to_cell(loaded)));
      append_ttl(command, ttl);
      append_version(command, loaded.version);
    }
    std::vector<bool> stored;
    for (const RedisReply& reply : send_commands(server, commands)) {
      stored.push_back(reply->type == REDIS_REPLY_INTEGER && reply->integer == 1);
    }
    return stored;
  }

  void release(Server& server, const Lease& lease) const override {
    const RedisCommand command{"LEASE.RELEASE", lease.key, token_of(lease)};
    send_commands(server, {&command, 1});
  }

  void invalidate(Server& server, std::span<const Outdated> outdated) const override {
    std::vector<RedisCommand> commands;
    commands.reserve(outdated.size());
    for (const auto& [key, how, is_prefix] : outdated) {
      RedisCommand& command =
          commands.emplace_back(RedisCommand{"LEASE.INVALIDATE", std::string{key}});
      if (is_prefix) command.emplace_back("PREFIX");
      append_version(command, how.version);
      append_time(command, "EMBARGO", how.embargo, Milliseconds::max());
    }
    server.use([&](Connection& connection) {
      for (const RedisReply& reply : call_leasehold(connection, commands)) {
        if (text_of(connection, *reply) != "OK") connection.fail("an invalidation got no OK");
      }
    });
  }

  std::optional<Entry> read(Server& server, std::string_view key, Verb verb) const override {
    if (verb != Verb::peek) return Scheme::read(server, key, verb);
    const RedisCommand command{"LEASEHOLD.PEEK", std::string{key}};
    std::optional<Entry> entry;
    server.use([&](Connection& connection) {
      const RedisReply reply = std::move(call_leasehold(connection, {&command, 1}).front());
      if (reply->type == REDIS_REPLY_NIL) return;
      entry = to_entry(unpack_flags(text_of(connection, *reply)), {});
    });
    return entry;
  }

 private:
  static std::vector<Lookup> ask(Server& server, Keys keys, const ReadOptions& options,
                                 Milliseconds max_wait) {
    std::vector<RedisCommand> commands;
    commands.reserve(keys.size());
    for (const std::string_view key : keys) commands.push_back(lease_get(key, options, max_wait));
    std::vector<Lookup> answers;
    answers.reserve(keys.size());
    server.use([&](Connection& connection) {
      for (const RedisReply& reply : call_leasehold(connection, commands, max_wait)) {
        answers.push_back(parse_lookup(connection, keys[answers.size()], *reply));
      }
    });
    return answers;
  }
};

}  // namespace

const Scheme& redis_leases() {
  static const RedisLeases scheme;
  return scheme;
}

}  // namespace leasehold::client
