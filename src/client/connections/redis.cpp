#include <algorithm>
#include <atomic>
#include <stdexcept>

#include "client/connections/protocol.h"
#include "client/connections/resp.h"

namespace leasehold::client {
namespace {

// Leasehold has no Lua, and Redis has no read that leaves recency alone.
enum class Product { redis, leasehold };

constexpr const char* kSwapScript =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
    "redis.call('SET', KEYS[1], unpack(ARGV, 2)) return 1";
constexpr const char* kRemoveIfScript =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end return redis.call('DEL', KEYS[1])";

RedisCommand to_redis(const Step& step, Product product) {
  const bool is_redis = product == Product::redis;
  const auto storing = [&](RedisCommand command, const RedisCommand& condition = {}) {
    command.push_back(pack_flags(step.cell));
    command.insert(command.end(), condition.begin(), condition.end());
    append_ttl(command, step.ttl);
    return command;
  };
  switch (step.verb) {
    case Verb::get:
      return {"GET", step.key};
    case Verb::peek:
      return {is_redis ? "GET" : "LEASEHOLD.PEEK", step.key};
    case Verb::set:
      return storing({"SET", step.key});
    case Verb::add:
      return storing({"SET", step.key}, {"NX"});
    case Verb::swap:
      if (is_redis) return storing({"EVAL", kSwapScript, "1", step.key, step.stamp});
      return storing({"SET", step.key}, {"IFEQ", step.stamp});
    case Verb::remove:
      return {"DEL", step.key};
    case Verb::remove_if:
      if (is_redis) return {"EVAL", kRemoveIfScript, "1", step.key, step.stamp};
      return {"DELIFEQ", step.key, step.stamp};
  }
  throw std::logic_error{"unknown verb"};
}

// Whether a command that was spelled for `assumed` failed because the server is the other product.
bool shows_other_product(const redisReply& reply, Product assumed) {
  const std::string_view error = error_in(reply);
  const bool is_unknown = error.starts_with("ERR unknown command");
  if (assumed == Product::redis) return is_unknown && error.find(": Leasehold is") != error.npos;
  return is_unknown || error.starts_with("ERR syntax error");
}

Outcome to_outcome(const Step& step, const redisReply& reply) {
  Outcome outcome;
  outcome.done =
      reply.type == REDIS_REPLY_INTEGER ? reply.integer > 0 : reply.type != REDIS_REPLY_NIL;
  if (step.verb == Verb::add) outcome.stamp = pack_flags(step.cell);
  if (reply.type == REDIS_REPLY_STRING) {
    outcome.stamp.assign(reply.str, reply.len);
    outcome.cell = unpack_flags(outcome.stamp);
  }
  return outcome;
}

StatList read_info(Connection& connection, std::string_view section) {
  const RedisReply reply = call_redis(connection, {"INFO", std::string{section}});
  StatList values;
  for (std::string_view text = text_of(connection, *reply); !text.empty();) {
    const std::string_view line = text.substr(0, text.find("\r\n"));
    text.remove_prefix(std::min(line.size() + 2, text.size()));
    if (const auto colon = line.find(':'); colon != line.npos) {
      values.emplace_back(line.substr(0, colon), line.substr(colon + 1));
    }
  }
  return values;
}

StatList read_leasehold_stats(Connection& connection, std::string_view group) {
  RedisCommand command{"LEASEHOLD.STATS"};
  if (!group.empty()) command.emplace_back(group);
  const RedisReply reply = std::move(call_leasehold(connection, {&command, 1}).front());
  StatList values;
  if (reply->type == REDIS_REPLY_STATUS) return values;  // Of `reset`.
  const auto words = elements_of(connection, *reply);
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    values.emplace_back(text_of(connection, *words[i]), text_of(connection, *words[i + 1]));
  }
  return values;
}

std::string glob_for(std::string_view prefix) {
  std::string pattern;
  for (const char byte : prefix) {
    if (std::string_view{"*?[]\\"}.find(byte) != std::string_view::npos) pattern += '\\';
    pattern += byte;
  }
  return pattern + '*';
}

// Returns how many there were.
std::size_t visit_keys(const Connection& connection, const redisReply& keys,
                       const KeyVisitor& visit) {
  for (const redisReply* key : elements_of(connection, keys)) {
    visit({.key = std::string{text_of(connection, *key)}});
  }
  return keys.elements;
}

class Redis final : public Protocol {
 public:
  void log_in(Connection& connection, const Options& options) const override {
    RedisCommand command{"AUTH", options.password};
    if (!options.user.empty()) command.insert(command.begin() + 1, options.user);
    call_redis(connection, command);
  }

  void select_database(Connection& connection) const override {
    const RedisCommand command{"SELECT", std::to_string(connection.address().database)};
    const RedisReply reply = std::move(exchange_redis(connection, {&command, 1}).front());
    const std::string_view error = error_in(*reply);
    if (error.starts_with("ERR DB index") || error.starts_with("ERR SELECT")) {
      throw Unsupported{connection.address().text + ": it has no database " + command[1] + " (" +
                        std::string{error} + ")"};
    }
    check_reply_strictly(connection, *reply);
  }

  void ping(Connection& connection) const override { call_redis(connection, {"PING"}); }

  StatList stats(Connection& connection, std::string_view group) const override {
    if (recognise(connection) == Product::leasehold) return read_leasehold_stats(connection, group);
    return read_info(connection, group.empty() ? "default" : group);
  }

  // A key's stamp is its content, so callers put something unique in what they compare.
  std::vector<Outcome> run(Connection& connection, std::span<const Step> steps) const override {
    const Product assumed = product_;
    std::vector<RedisCommand> commands;
    commands.reserve(steps.size());
    for (const Step& step : steps) commands.push_back(to_redis(step, assumed));
    std::vector<RedisReply> replies = exchange_redis(connection, commands);
    respell_refused(connection, steps, assumed, replies);

    std::vector<Outcome> outcomes;
    for (const RedisReply& reply : replies) {
      check_reply(connection, *reply);
      outcomes.push_back(to_outcome(steps[outcomes.size()], *reply));
    }
    return outcomes;
  }

  void list_keys(Connection& connection, std::string_view prefix,
                 const KeyVisitor& visit) const override {
    recognise(connection);  // For the peeks that follow a listing.
    RedisCommand command{"SCAN", "0", "MATCH", glob_for(prefix), "COUNT", "1000"};
    do {
      const RedisReply reply = std::move(exchange_redis(connection, {&command, 1}).front());
      check_reply_strictly(connection, *reply);
      const auto parts = elements_of(connection, *reply);
      if (parts.size() != 2) connection.fail("a reply to SCAN is malformed");
      command[1] = text_of(connection, *parts[0]);
      visit_keys(connection, *parts[1], visit);
    } while (command[1] != "0");
  }

  std::size_t sample_keys(Connection& connection, std::size_t count, std::string_view prefix,
                          const KeyVisitor& visit) const override {
    const RedisCommand command{"LEASEHOLD.SAMPLE", std::to_string(count), std::string{prefix}};
    const RedisReply reply = std::move(call_leasehold(connection, {&command, 1}).front());
    product_ = Product::leasehold;
    return visit_keys(connection, *reply, visit);
  }

 private:
  Product recognise(Connection& connection) const {
    const ServerStats server{.values = read_info(connection, "server")};
    return product_ = is_leasehold(server) ? Product::leasehold : Product::redis;
  }

  // Sends again, as the other product spells them, the steps that were refused for their spelling.
  void respell_refused(Connection& connection, std::span<const Step> steps, Product assumed,
                       std::vector<RedisReply>& replies) const {
    const Product other = assumed == Product::redis ? Product::leasehold : Product::redis;
    std::vector<std::size_t> refused;
    std::vector<RedisCommand> commands;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (!shows_other_product(*replies[i], assumed)) continue;
      refused.push_back(i);
      commands.push_back(to_redis(steps[i], other));
    }
    if (refused.empty()) return;
    product_ = other;
    std::vector<RedisReply> again = exchange_redis(connection, commands);
    for (std::size_t n = 0; n < refused.size(); ++n) replies[refused[n]] = std::move(again[n]);
  }

  // Learnt from replies, and never asked for before a read or write: a proxy would hang up on INFO.
  mutable std::atomic<Product> product_ = Product::redis;
};

}  // namespace

std::unique_ptr<Protocol> make_redis_protocol() { return std::make_unique<Redis>(); }

}  // namespace leasehold::client
