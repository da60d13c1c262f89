#include "client/connections/resp.h"

#include <algorithm>
#include <array>
#include <new>

#include "base/key_spelling.h"
#include "base/parse.h"

namespace leasehold::client {
namespace {

constexpr std::string_view kFlagsMark{"\0leasehold:", 11};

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

// How many to send before their replies are read. Reads of long keys fill a socket buffer sooner.
std::size_t pipeline_length(std::span<const RedisCommand> commands) {
  constexpr std::size_t kMostKeyBytes = kPipelineDepth * kMaxMemcachedKeyBytes;
  std::size_t length = 0;
  std::size_t key_bytes = 0;
  while (length < std::min(commands.size(), kPipelineDepth) && key_bytes < kMostKeyBytes) {
    const RedisCommand& command = commands[length++];
    if (command.size() > 1) key_bytes += command[1].size();
  }
  return length;
}

// Redis goes on to quote the arguments, which may be a password or a value.
std::string describe_error(const Connection& connection, std::string_view error) {
  return connection.address().text + ": " + std::string{error.substr(0, error.find(", with args"))};
}

}  // namespace

std::vector<RedisReply> exchange_redis(Connection& connection,
                                       std::span<const RedisCommand> commands, Milliseconds grace) {
  const std::unique_ptr<redisReader, decltype(&redisReaderFree)> parser{redisReaderCreate(),
                                                                        redisReaderFree};
  if (!parser) throw std::bad_alloc{};
  std::vector<RedisReply> replies;
  for (std::size_t sent = 0; sent < commands.size();) {
    std::string output;
    const std::size_t stop = sent + pipeline_length(commands.subspan(sent));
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
        const std::string_view bytes = connection.read_some(grace);
        redisReaderFeed(parser.get(), bytes.data(), bytes.size());
      }
    }
  }
  return replies;
}

std::string_view error_in(const redisReply& reply) {
  return reply.type == REDIS_REPLY_ERROR ? std::string_view{reply.str, reply.len} : "";
}

void check_reply(const Connection& connection, const redisReply& reply) {
  constexpr std::array<std::string_view, 7> kLasting{
      "NOAUTH", "WRONGPASS", "NOPERM", "WRONGTYPE", "MOVED", "ERR AUTH", "ERR unknown command"};
  if (reply.type != REDIS_REPLY_ERROR) return;
  const std::string_view error = error_in(reply);
  const std::string message = describe_error(connection, error);
  if (std::ranges::any_of(kLasting, [&](auto start) { return error.starts_with(start); })) {
    throw Rejected{message};
  }
  // A demoted primary: a new connection may lead to its successor.
  if (error.starts_with("READONLY")) throw Unavailable{message};
  throw Declined{message};
}

void check_reply_strictly(const Connection& connection, const redisReply& reply) {
  const std::string_view error = error_in(reply);
  if (error.starts_with("ERR max number of clients")) {
    throw Unavailable{describe_error(connection, error)};
  }
  if (error.starts_with("ERR") && !error.starts_with("ERR value is larger")) {
    throw Rejected{describe_error(connection, error)};
  }
  check_reply(connection, reply);
}

RedisReply call_redis(Connection& connection, const RedisCommand& command) {
  RedisReply reply = std::move(exchange_redis(connection, {&command, 1}).front());
  check_reply(connection, *reply);
  return reply;
}

std::vector<RedisReply> call_leasehold(Connection& connection,
                                       std::span<const RedisCommand> commands, Milliseconds grace) {
  std::vector<RedisReply> replies = exchange_redis(connection, commands, grace);
  for (std::size_t i = 0; i < replies.size(); ++i) {
    if (error_in(*replies[i]).starts_with("ERR unknown command")) {
      const std::string& name = commands[i].front();
      throw Unsupported{connection.address().text + ": it has no " + name +
                        ": this needs leasehold-server" +
                        (name == "LEASE.GET" ? "; on Redis or Valkey, use another strategy" : "")};
    }
    check_reply_strictly(connection, *replies[i]);
  }
  return replies;
}

std::string_view text_of(const Connection& connection, const redisReply& reply) {
  if (reply.type != REDIS_REPLY_STRING && reply.type != REDIS_REPLY_STATUS) {
    connection.fail("a reply lacks a string");
  }
  return {reply.str, reply.len};
}

std::span<const redisReply* const> elements_of(const Connection& connection,
                                               const redisReply& reply) {
  if (reply.type != REDIS_REPLY_ARRAY) connection.fail("a reply lacks an array");
  return {reply.element, reply.elements};
}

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

void append_ttl(RedisCommand& command, Seconds ttl) {
  constexpr Seconds kLongestTtl = std::chrono::years{100};
  if (ttl > Seconds{0} && ttl < kLongestTtl) {
    command.insert(command.end(), {"EX", std::to_string(ttl.count())});
  }
}

}  // namespace leasehold::client
