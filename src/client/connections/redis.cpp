#include <hiredis/hiredis.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <stdexcept>

#include "base/parse.h"
#include "client/connections/protocol.h"

namespace leasehold::client {
namespace {

using RedisCommand = std::vector<std::string>;
using RedisReply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

// Redis has no client flags. A cell that has some, or that begins like this by chance, is stored
// as this mark, its flags in decimal, a colon and its bytes. Any other is stored as it is.
constexpr std::string_view kFlagsMark{"\0leasehold:", 11};

constexpr const char* kSwapScript =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
    "redis.call('SET', KEYS[1], unpack(ARGV, 2)) return 1";
constexpr const char* kRemoveIfScript =
    "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end return redis.call('DEL', KEYS[1])";

std::string pack_flags(const Cell& cell) {
  if (cell.flags == 0 && !cell.bytes.starts_with(kFlagsMark)) return cell.bytes;
  return std::string{kFlagsMark} + std::to_string(cell.flags) + ':' + cell.bytes;
}

Cell unpack_flags(std::string_view stored) {
  if (stored.starts_with(kFlagsMark)) {
    const std::string_view rest = stored.substr(kFlagsMark.size());
    const std::size_t colon = rest.find(':');
    const auto flags = parse_number<std::uint32_t>(rest.substr(0, colon));
    if (flags && colon != rest.npos) return {std::string{rest.substr(colon + 1)}, *flags};
  }
  return {std::string{stored}};
}

RedisCommand to_redis(const Step& step) {
  const auto storing = [&](RedisCommand command) {
    command.push_back(pack_flags(step.cell));
    if (step.verb == Verb::add) command.emplace_back("NX");
    constexpr Seconds kLongestTtl = std::chrono::years{100};
    if (step.ttl > Seconds{0} && step.ttl < kLongestTtl) {
      command.insert(command.end(), {"EX", std::to_string(step.ttl.count())});
    }
    return command;
  };
  switch (step.verb) {
    case Verb::get:
    case Verb::peek:
      return {"GET", step.key};
    case Verb::set:
    case Verb::add:
      return storing({"SET", step.key});
    case Verb::swap:
      return storing({"EVAL", kSwapScript, "1", step.key, step.stamp});
    case Verb::remove:
      return {"DEL", step.key};
    case Verb::remove_if:
      return {"EVAL", kRemoveIfScript, "1", step.key, step.stamp};
  }
  throw std::logic_error{"unknown verb"};
}

void append_redis_command(const RedisCommand& command, std::string& output) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) throw std::bad_alloc{};
  const std::unique_ptr<char, decltype(&redisFreeCommand)> owner{bytes, redisFreeCommand};
  output.append(bytes, size);
}

std::string_view text_of(const redisReply& reply) { return {reply.str, reply.len}; }

[[noreturn]] void throw_redis_error(const Connection& connection, std::string_view text) {
  constexpr std::array<std::string_view, 7> kLasting{
      "NOAUTH", "WRONGPASS", "NOPERM", "WRONGTYPE", "MOVED", "ERR AUTH", "ERR unknown command"};
  // Redis goes on to quote the arguments, which may be a password or a value.
  const std::string message =
      connection.address().text + ": " + std::string{text.substr(0, text.find(", with args"))};
  if (std::ranges::any_of(kLasting, [&](auto start) { return text.starts_with(start); })) {
    throw Rejected{message};
  }
  // A demoted primary: a new connection may lead to its successor.
  if (text.starts_with("READONLY")) throw Unavailable{message};
  throw Declined{message};
}

std::vector<RedisReply> call_redis(Connection& connection, std::span<const RedisCommand> commands) {
  const std::unique_ptr<redisReader, decltype(&redisReaderFree)> parser{redisReaderCreate(),
                                                                        redisReaderFree};
  if (!parser) throw std::bad_alloc{};
  std::vector<RedisReply> replies;
  for (std::size_t sent = 0; sent < commands.size();) {
    std::string output;
    const std::size_t stop = std::min(sent + kPipelineDepth, commands.size());
    while (sent < stop) append_redis_command(commands[sent++], output);
    connection.send(output);
    while (replies.size() < sent) {
      void* parsed = nullptr;
      if (redisReaderGetReply(parser.get(), &parsed) != REDIS_OK) {
        throw Rejected{connection.address().text + ": the reply is not in Redis's protocol"};
      }
      if (parsed) {
        replies.emplace_back(static_cast<redisReply*>(parsed), freeReplyObject);
      } else {
        const std::string_view bytes = connection.read_some();
        redisReaderFeed(parser.get(), bytes.data(), bytes.size());
      }
    }
  }
  for (const RedisReply& reply : replies) {
    if (reply->type == REDIS_REPLY_ERROR) throw_redis_error(connection, text_of(*reply));
  }
  return replies;
}

RedisReply call_redis_once(Connection& connection, const RedisCommand& command) {
  return std::move(call_redis(connection, {&command, 1}).front());
}

class Redis final : public Protocol {
 public:
  void log_in(Connection& connection, const Options& options) const override {
    RedisCommand command{"AUTH", options.password};
    if (!options.user.empty()) command.insert(command.begin() + 1, options.user);
    call_redis_once(connection, command);
  }

  void ping(Connection& connection) const override { call_redis_once(connection, {"PING"}); }

  StatList stats(Connection& connection, std::string_view group) const override {
    const RedisReply reply =
        call_redis_once(connection, {"INFO", std::string{group.empty() ? "default" : group}});
    StatList values;
    for (std::string_view text = text_of(*reply); !text.empty();) {
      const std::string_view line = text.substr(0, text.find("\r\n"));
      text.remove_prefix(std::min(line.size() + 2, text.size()));
      if (const auto colon = line.find(':'); colon != line.npos) {
        values.emplace_back(line.substr(0, colon), line.substr(colon + 1));
      }
    }
    return values;
  }

  // A key's stamp is its content, so callers put something unique in what they compare.
  std::vector<Outcome> run(Connection& connection, std::span<const Step> steps) const override {
    std::vector<RedisCommand> commands;
    commands.reserve(steps.size());
    for (const Step& step : steps) commands.push_back(to_redis(step));
    std::vector<Outcome> outcomes;
    for (const RedisReply& reply : call_redis(connection, commands)) {
      const Step& step = steps[outcomes.size()];
      Outcome& outcome = outcomes.emplace_back();
      outcome.done =
          reply->type == REDIS_REPLY_INTEGER ? reply->integer > 0 : reply->type != REDIS_REPLY_NIL;
      if (step.verb == Verb::add) outcome.stamp = pack_flags(step.cell);
      if (reply->type == REDIS_REPLY_STRING) {
        outcome.stamp = text_of(*reply);
        outcome.cell = unpack_flags(outcome.stamp);
      }
    }
    return outcomes;
  }
};

}  // namespace

const Protocol& redis_protocol() {
  static const Redis protocol;
  return protocol;
}

}  // namespace leasehold::client
