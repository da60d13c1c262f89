#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "redis_peer.h"

namespace leasehold::redis {

using namespace std::chrono_literals;
using fake::RedisReply;
using fake::RedisWords;
using testing::HasSubstr;
using testing::StartsWith;

inline constexpr Moment kRigStart{Instant{1h}, 1'800'000'000s};

// A cache behind the Redis front end, in made-up time.
struct Rig {
  explicit Rig(const Policy& policy = {}, cache::CacheOptions options = {.memory_bytes = 16 << 20},
               HostOptions serving = {})
      : cache(options, Policies{policy}, kRigStart),
        host(cache, {options.memory_bytes, serving.flush_enabled, serving.listing_enabled}) {}

  // Does the background work meanwhile.
  void advance(Duration elapsed) {
    const Instant end = context.now.at + elapsed;
    while (context.now.at < end)
      context.now += std::min(cache.maintain(maintainer, context), end) - context.now.at;
  }

  cache::Cache cache;
  Host host;
  cache::Context context{.now = kRigStart};
  cache::Maintainer maintainer;
  cache::CallerId last_id = 0;
};

// One connection to it.
class User {
 public:
  explicit User(Rig& rig) : User(rig, rig.context, ++rig.last_id) {}
  User(Rig& rig, cache::Context& context, cache::CallerId id)
      : caller(id, "user"), peer(rig.host, caller, context), rig_(rig), context_(context) {}
  ~User() { rig_.cache.disconnect(caller, context_); }

  // The last reply so far, as RedisReply::spelled(), or "waiting".
  std::string operator()(const RedisWords& words) { return latest(fake::encode(words)); }
  std::string operator()(const std::string& line) { return latest(line + "\r\n"); }
  std::string resume() { return latest({}); }

  RedisReply reply(const RedisWords& words) {
    peer.receive(fake::encode(words));
    const std::string bytes = peer.take_replies();
    std::string_view rest = bytes;
    return RedisReply::take(rest);
  }
  // The token that a LEASE.GET is given.
  std::string lease(const RedisWords& key_and_options) {
    RedisWords words{"LEASE.GET"};
    words.insert(words.end(), key_and_options.begin(), key_and_options.end());
    const RedisReply token = reply(words).elements.at(2);
    EXPECT_EQ(token.kind, '$') << "no lease was granted";
    return token.text;
  }

  cache::Caller caller;
  fake::RedisPeer peer;

 private:
  std::string latest(std::string_view bytes) {
    peer.receive(bytes);
    const std::string replies = peer.take_replies();
    std::string last = "waiting";
    for (std::string_view rest = replies; !rest.empty();) last = RedisReply::take(rest).spelled();
    return last;
  }

  Rig& rig_;
  cache::Context& context_;
};

}  // namespace leasehold::redis
