#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/connections/protocol.h"

// Commands and replies in Redis's protocol.
namespace leasehold::client {

using RedisCommand = std::vector<std::string>;
using RedisReply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

// Pipelined. An error is a reply like any other. `grace` is how long the commands allow the server
// to wait.
[[nodiscard]] std::vector<RedisReply> exchange_redis(Connection& connection,
                                                     std::span<const RedisCommand> commands,
                                                     Milliseconds grace = {});

// The message of an error, or nothing for any other reply.
[[nodiscard]] std::string_view error_in(const redisReply& reply);

// Throws the Error that fits the reply, if it is an error.
void check_reply(const Connection& connection, const redisReply& reply);

// The same for a command whose plain `ERR` will be repeated however often it is sent.
void check_reply_strictly(const Connection& connection, const redisReply& reply);

// One command, checked.
RedisReply call_redis(Connection& connection, const RedisCommand& command);

// Commands that only leasehold-server has, checked strictly. Throws Unsupported on another server.
std::vector<RedisReply> call_leasehold(Connection& connection,
                                       std::span<const RedisCommand> commands,
                                       Milliseconds grace = {});

// Each fails the connection if the reply is of another type.
[[nodiscard]] std::string_view text_of(const Connection& connection, const redisReply& reply);
[[nodiscard]] std::span<const redisReply* const> elements_of(const Connection& connection,
                                                             const redisReply& reply);

// Redis has no client flags. A cell that has some, or that by chance begins like one that has, is
// stored as a mark, its flags in decimal, a colon and its bytes. Any other is stored as it is.
[[nodiscard]] std::string pack_flags(const Cell& cell);
[[nodiscard]] Cell unpack_flags(std::string_view stored);

// Appends `EX`, unless the TTL means for ever.
void append_ttl(RedisCommand& command, Seconds ttl);

}  // namespace leasehold::client
