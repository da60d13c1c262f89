// Redis's commands that Leasehold does not offer. Knowing their names lets it say why, and count
// each.

#include <algorithm>
#include <array>

#include "protocol/redis/command_table.h"

namespace leasehold::redis {
namespace {

struct Family {
  std::string_view lacks;
  std::string_view names;
};

constexpr std::array<Family, 16> kFamilies{{
    {"Lua scripts",
     "eval evalsha eval_ro evalsha_ro script fcall fcall_ro function|load function|list "
     "function|delete function|dump function|restore function|stats function|kill"},
    {"hashes",
     "hdel hexists hexpire hexpireat hexpiretime hget hgetall hgetdel hgetex hincrby hincrbyfloat "
     "hkeys hlen hmget hmset hpersist hpexpire hpexpireat hpexpiretime hpttl hrandfield hscan hset "
     "hsetex hsetnx hstrlen httl hvals"},
    {"lists",
     "blmove blmpop blpop brpop brpoplpush lindex linsert llen lmove lmpop lpop lpos lpush lpushx "
     "lrange lrem lset ltrim rpop rpoplpush rpush rpushx sort sort_ro"},
    {"sets",
     "sadd scard sdiff sdiffstore sinter sintercard sinterstore sismember smembers smismember "
     "smove spop srandmember srem sscan sunion sunionstore"},
    {"sorted sets",
     "bzmpop bzpopmax bzpopmin zadd zcard zcount zdiff zdiffstore zincrby zinter zintercard "
     "zinterstore zlexcount zmpop zmscore zpopmax zpopmin zrandmember zrange zrangebylex "
     "zrangebyscore zrangestore zrank zrem zremrangebylex zremrangebyrank zremrangebyscore "
     "zrevrange zrevrangebylex zrevrangebyscore zrevrank zscan zscore zunion zunionstore geoadd "
     "geodist geohash geopos georadius georadiusbymember geosearch geosearchstore"},
    {"streams",
     "xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread xreadgroup "
     "xrevrange xsetid xtrim"},
    {"bitmaps or HyperLogLogs",
     "bitcount bitfield bitfield_ro bitop bitpos getbit setbit pfadd pfcount pfmerge"},
    {"WATCH: use SET with IFEQ, or a lease", "watch"},
    {"pub/sub",
     "psubscribe publish pubsub punsubscribe spublish ssubscribe subscribe sunsubscribe "
     "unsubscribe"},
    {"client-side tracking", "client|tracking client|trackinginfo client|caching client|getredir"},
    {"replication", "failover psync replconf replicaof sentinel slaveof sync wait waitaof"},
    {"cluster support", "asking cluster migrate"},
    {"persistence", "bgrewriteaof bgsave dump lastsave restore save"},
    {"settings that change while it runs", "acl config|set config|rewrite module"},
    {"modules",
     "json.set json.get json.mget json.del bf.add bf.exists bf.reserve ft.create ft.search ts.add "
     "ts.range cl.throttle"},
    {"such command",
     "client|kill client|no-evict client|no-touch client|pause client|reply client|unblock "
     "client|unpause copy debug digest lcs lolwut memory|doctor memory|malloc-stats memory|purge "
     "memory|stats monitor move msetex object shutdown swapdb"},
}};

}  // namespace

std::vector<Command> unsupported_commands() {
  std::vector<Command> commands;
  for (auto [lacks, names] : kFamilies) {
    while (!names.empty()) {
      const std::string_view name = names.substr(0, names.find(' '));
      commands.push_back({.name = name, .lacks = lacks});
      names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
  }
  return commands;
}

}  // namespace leasehold::redis
